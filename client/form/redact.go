package form

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A digestKey is an HMAC key. Its digests can be shown, since nobody without the key can test a guess against them.
type digestKey string

func newDigestKey() digestKey {
	return digestKey(rand.Text())
}

// digest returns the HMAC of its parts, which are strings, numbers, and lists and maps of those.
//
// The parts are hashed in Go syntax, which spells each in exactly one way. That includes the names of their
// types, so changing the type of a part voids stored approvals.
func (k digestKey) digest(parts ...any) string {
	mac := hmac.New(sha256.New, []byte(k))
	fmt.Fprintf(mac, "%#v", parts)

	return "hmac-sha256:" + hex.EncodeToString(mac.Sum(nil))
}

// redact returns a URL with only its origin readable. Each segment and each query parameter is replaced by its
// digest, since any of them may be a secret, as in /reset/7xQ.
func (k digestKey) redact(address weburl.URL) string {
	redacted := address.Origin.String() + k.redactParts(address.Path, "/")

	if query, ok := strings.CutPrefix(address.Query, "?"); ok {
		redacted += "?" + k.redactParts(query, "&")
	}

	return redacted
}

// redactParts replaces each part of text between separators by its digest.
func (k digestKey) redactParts(text, separator string) string {
	parts := strings.Split(text, separator)

	for i, part := range parts {
		if part != "" {
			parts[i] = "~" + strings.Replace(k.digest(part), ":", "-", 1)
		}
	}

	return strings.Join(parts, separator)
}
