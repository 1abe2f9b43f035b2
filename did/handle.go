package did

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// HandleService is the type of the service by which a document names its handle.
const HandleService = "ANPHandleService"

const handlePath = "/.well-known/handle/"

// ErrHandleSyntax is wrapped by every error of [ParseHandle].
var ErrHandleSyntax = errors.New("invalid handle")

// A Handle is a short name such as alice.example.com, which outlives a change of
// DID. It is valid and in lower case, or the zero value.
type Handle struct{ local, domain string }

// ParseHandle reads LOCAL.DOMAIN, in any case and with or without "wba://".
func ParseHandle(s string) (Handle, error) {
	local, domain, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "wba://"), ".")
	stray := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	var err error
	switch {
	case domain == "" || strings.ContainsAny(domain, ":/%"):
		err = errors.New("want a name such as alice.example.com, with no port or path")
	case local == "" || len(local) > 63 || strings.ContainsFunc(local, stray) || strings.Contains("-"+local+"-", "--"):
		err = errors.New("its first label has 1 to 63 letters and digits, with single hyphens between them")
	default:
		err = DID{wbaPrefix + domain}.check()
	}
	if err != nil {
		return Handle{}, fmt.Errorf("%w %.300q: %w", ErrHandleSyntax, s, err)
	}
	return Handle{local, domain}, nil
}

// IsZero reports whether h is the zero value, which names nobody.
func (h Handle) IsZero() bool { return h.local == "" }

func (h Handle) String() string {
	if h.IsZero() {
		return ""
	}
	return h.local + "." + h.domain
}

// Local returns the first label.
func (h Handle) Local() string { return h.local }

// Domain returns all but the first label.
func (h Handle) Domain() string { return h.domain }

// URL returns where the handle's record is served.
func (h Handle) URL() string { return "https://" + h.domain + handlePath + h.local }

// MarshalText implements [encoding.TextMarshaler].
func (h Handle) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseHandle].
func (h *Handle) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHandle(string(text))
	return err
}

// Handle returns the handle on the DID's own domain whose record the document
// points to. It is a claim, until that record points back.
func (d *Document) Handle() (Handle, bool) {
	for _, s := range d.services {
		if local, ok := strings.CutPrefix(s.Endpoint, "https://"+d.id.Hostname()+handlePath); ok && slices.Contains(s.Types, HandleService) {
			if h, err := ParseHandle(local + "." + d.id.Hostname()); err == nil && h.URL() == s.Endpoint {
				return h, true
			}
		}
	}
	return Handle{}, false
}

// A HandleStatus says whether a handle is in use.
type HandleStatus string

// The statuses.
const (
	HandleActive    HandleStatus = "active"
	HandleSuspended HandleStatus = "suspended"
	HandleRevoked   HandleStatus = "revoked"
)

// A HandleRecord is what [Handle.URL] serves.
type HandleRecord struct {
	Handle Handle       `json:"handle"`
	DID    DID          `json:"did"`
	Status HandleStatus `json:"status"`
	// Generation is a positive decimal of any length. It rises with each change of
	// DID or status.
	Generation string `json:"binding_generation"`
}
