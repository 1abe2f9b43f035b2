package wire

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"net/http"
)

// FormatDigest returns the Content-Digest for a body's SHA-256.
func FormatDigest(sum []byte) string {
	return "sha-256=:" + base64.StdEncoding.EncodeToString(sum) + ":"
}

// CheckDigest compares body with every SHA-256 and SHA-512 in Content-Digest.
// There must be at least one.
func CheckDigest(h http.Header, body []byte) error {
	members, err := parseDictionary(h, HeaderContentDigest)
	if err != nil {
		return err
	}
	checked := false
	for _, algorithm := range members.Names() {
		var sum []byte
		switch algorithm {
		case "sha-256":
			sum = new(sha256.Sum256(body))[:]
		case "sha-512":
			sum = new(sha512.Sum512(body))[:]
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
