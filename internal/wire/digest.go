package wire

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"net/http"
)

// FormatDigest returns the Content-Digest for a body's SHA-256.
func FormatDigest(sum []byte) string {
	encoded := base64.StdEncoding.AppendEncode(make([]byte, 0, 64), sum)

	return "sha-256=:" + string(encoded) + ":"
}

// CheckDigest compares a body, which may be in pieces, with every SHA-256 and SHA-512 in
// Content-Digest. The header must have at least one of them.
func CheckDigest(header http.Header, body ...[]byte) error {
	sum256 := sumOf(sha256.New(), body)

	// The usual spelling needs no parser.
	lines := header[HeaderContentDigest]
	if len(lines) == 1 && lines[0] == FormatDigest(sum256) {
		return nil
	}

	digests, err := parseDictionary(header, HeaderContentDigest)
	if err != nil {
		return err
	}

	checked := false
	for _, algorithm := range digests.Names() {
		var actual []byte
		switch algorithm {
		case "sha-256":
			actual = sum256
		case "sha-512":
			actual = sumOf(sha512.New(), body)
		default:
			continue
		}

		claimed, _ := byteSequence(digests, algorithm)
		if !bytes.Equal(claimed, actual) {
			return fmt.Errorf("the body does not match its %s Content-Digest", algorithm)
		}
		checked = true
	}

	if !checked {
		return errors.New("the Content-Digest has neither sha-256 nor sha-512")
	}

	return nil
}

func sumOf(hasher hash.Hash, pieces [][]byte) []byte {
	for _, piece := range pieces {
		hasher.Write(piece)
	}

	return hasher.Sum(nil)
}
