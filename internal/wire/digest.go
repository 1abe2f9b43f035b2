package wire

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"hash"
	"net/http"
)

// FormatDigest returns the Content-Digest for a body's SHA-256.
func FormatDigest(sum []byte) string {
	return "sha-256=:" + string(base64.StdEncoding.AppendEncode(make([]byte, 0, 64), sum)) + ":"
}

// CheckDigest compares a body, which may be in pieces, with every SHA-256 and
// SHA-512 in Content-Digest. There must be at least one.
func CheckDigest(h http.Header, body ...[]byte) error {
	sum256 := sumOf(sha256.New(), body)
	if lines := h[HeaderContentDigest]; len(lines) == 1 && lines[0] == FormatDigest(sum256) {
		return nil // the usual spelling needs no parser
	}
	members, err := parseDictionary(h, HeaderContentDigest)
	if err != nil {
		return err
	}
	checked := false
	for _, algorithm := range members.Names() {
		var sum []byte
		switch algorithm {
		case "sha-256":
			sum = sum256
		case "sha-512":
			sum = sumOf(sha512.New(), body)
		default:
			continue
		}
		if claimed, _ := byteSequence(members, algorithm); !bytes.Equal(claimed, sum) {
			return errors.New("the body does not match its " + algorithm + " Content-Digest")
		}
		checked = true
	}
	if !checked {
		return errors.New("the Content-Digest has neither sha-256 nor sha-512")
	}
	return nil
}

func sumOf(h hash.Hash, pieces [][]byte) []byte {
	for _, piece := range pieces {
		h.Write(piece)
	}
	return h.Sum(nil)
}
