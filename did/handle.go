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

// A Handle is a short name such as alice.example.com, which stays the same when its owner's DID changes.
// It is valid and in lower case, or it is the zero value.
type Handle struct {
	local  string
	domain string
}

// ParseHandle reads LOCAL.DOMAIN, in any letter case and with or without "wba://".
func ParseHandle(text string) (Handle, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	name = strings.TrimPrefix(name, "wba://")

	local, domain, _ := strings.Cut(name, ".")
	handle := Handle{local: local, domain: domain}

	if err := handle.checkSyntax(); err != nil {
		return Handle{}, fmt.Errorf("%w %.300q: %w", ErrHandleSyntax, text, err)
	}

	return handle, nil
}

func (h Handle) checkSyntax() error {
	if h.domain == "" || strings.ContainsAny(h.domain, ":/%") {
		return errors.New("want a name such as alice.example.com, with no port or path")
	}
	if !validLabel(h.local) || strings.Contains(h.local, "--") {
		return errors.New("its first label has 1 to 63 letters and digits, with single hyphens between them")
	}

	return checkHostname(h.domain)
}

// IsZero reports whether h is the zero value, which names nobody.
func (h Handle) IsZero() bool {
	return h.local == ""
}

// String returns LOCAL.DOMAIN, or "" for the zero value.
func (h Handle) String() string {
	if h.IsZero() {
		return ""
	}

	return h.local + "." + h.domain
}

// Local returns the first label.
func (h Handle) Local() string {
	return h.local
}

// Domain returns all but the first label.
func (h Handle) Domain() string {
	return h.domain
}

// URL returns where the handle's record is served.
func (h Handle) URL() string {
	return "https://" + h.domain + handlePath + h.local
}

// MarshalText implements [encoding.TextMarshaler].
func (h Handle) MarshalText() ([]byte, error) {
	return []byte(h.String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseHandle].
func (h *Handle) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHandle(string(text))

	return err
}

// Handle returns the handle on the DID's own domain whose record the document points to. That is only a
// claim until the record is seen to point back.
func (d *Document) Handle() (Handle, bool) {
	domain := d.id.Hostname()

	for _, service := range d.services {
		local, onOwnDomain := strings.CutPrefix(service.Endpoint, "https://"+domain+handlePath)
		if !onOwnDomain || !slices.Contains(service.Types, HandleService) {
			continue
		}

		handle, err := ParseHandle(local + "." + domain)
		if err == nil && handle.URL() == service.Endpoint {
			return handle, true
		}
	}

	return Handle{}, false
}

// A HandleStatus says whether a handle is in use.
type HandleStatus string

// The statuses of a handle. A suspended handle can become active again, and a revoked one cannot.
const (
	HandleActive    HandleStatus = "active"
	HandleSuspended HandleStatus = "suspended"
	HandleRevoked   HandleStatus = "revoked"
)

// A HandleRecord is the JSON that is served at [Handle.URL].
type HandleRecord struct {
	Handle Handle       `json:"handle"`
	DID    DID          `json:"did"`
	Status HandleStatus `json:"status"`
	// Generation is a positive decimal of any length. It rises with each change of DID or status.
	Generation string `json:"binding_generation"`
}
