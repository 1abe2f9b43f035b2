package form

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/didwba/didwba/client/form/internal/weburl"
)

// A key makes digests from which no value can be guessed.
type key string

// digest takes strings, numbers, and lists and maps of them, which Go's syntax
// spells in one way.
func (k key) digest(parts ...any) string {
	mac := hmac.New(sha256.New, []byte(k))
	fmt.Fprintf(mac, "%#v", parts)
	return "hmac-sha256:" + hex.EncodeToString(mac.Sum(nil))
}

// redact keeps a URL's origin and shape. Any segment may be a secret, as in /reset/7xQ.
func (k key) redact(u weburl.URL) string {
	mask := func(text, separator string) string {
		parts := strings.Split(text, separator)
		for i, part := range parts {
			if part != "" {
				parts[i] = "~" + strings.Replace(k.digest(part), ":", "-", 1)
			}
		}
		return strings.Join(parts, separator)
	}
	text := u.Origin.String() + mask(u.Path, "/")
	if u.Query != "" {
		text += "?" + mask(u.Query[1:], "&")
	}
	return text
}
