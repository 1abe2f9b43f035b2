package host

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
)

// A place is a stable path in the one spelling that all its DIDs share, whatever
// their method, letter case or fingerprint. It has one owner, so that no two
// members can have names that look alike.
type place struct {
	// Host is empty only in an invite for the first origin.
	Host string `json:"host,omitempty"`
	// Path has slashes between its segments, and is empty for a bare domain.
	Path string `json:"path"`
}

func placeOf(id did.DID) place {
	return place{id.Host(), strings.ToLower(pathOf(id))}
}

// pathOf returns id's stable path as it is written.
func pathOf(id did.DID) string {
	return strings.Join(id.Stable().Segments(), "/")
}

func (p place) String() string { return cmp.Or(strings.TrimSuffix(p.Host+"/"+p.Path, "/"), "/") }

// on fills in a missing host.
func (p place) on(host string) place { return place{cmp.Or(p.Host, host), p.Path} }

// check refuses a place whose documents could have the URL of another's, or of
// the host's own routes.
func (p place) check() error {
	for segment := range strings.SplitSeq(p.Path, "/") {
		switch {
		case strings.Contains(segment, "%"):
			return errors.New("a hosted path has no escapes")
		case segment == ".well-known" || segment == "did.json":
			return fmt.Errorf("the segment %q is reserved", segment)
		case strings.HasPrefix(segment, "e1_") || strings.HasPrefix(segment, "k1_"):
			return errors.New("no segment of a stable path starts with e1_ or k1_, as key fingerprints do")
		}
	}
	return nil
}

// suggests reports whether people would take handle for this place's.
func (p place) suggests(handle did.Handle) bool {
	hostname, _, _ := strings.Cut(p.Host, ":")
	return hostname == handle.Domain() && p.Path[strings.LastIndexByte(p.Path, '/')+1:] == handle.Local()
}

// parseInvite reads what an invite is for: a path, a location or a DID. Text starts
// with a host if its first segment has a dot or a colon, or is localhost.
func parseInvite(text string) (invite, error) {
	const anyHost = "host.invalid"

	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "/")
	hasHost := strings.ContainsAny(first, ".:") || strings.EqualFold(first, "localhost")
	isDID := strings.HasPrefix(text, "did:")

	var id did.DID
	var err error

	switch {
	case text == "":
		err = errors.New("the path is empty; write / for the bare domain")
	case isDID:
		id, err = did.Parse(text)
	case hasHost:
		id, err = did.FromURL(text)
	default:
		id, err = did.FromURL(anyHost + "/" + strings.TrimPrefix(text, "/"))
		for cause := err; cause != nil; cause = lastCause(cause) { // its text would quote anyHost
			err = cause
		}
	}

	parsed := invite{header: header{inviteFormat}, place: placeOf(id), Spelling: pathOf(id)}
	if !hasHost {
		parsed.Host = ""
	}
	if isDID {
		parsed.DID = id.Stable()
	}

	if err := cmp.Or(err, parsed.check()); err != nil {
		return invite{}, fmt.Errorf("%w %.300q: %w", ErrPath, text, err)
	}

	return parsed, nil
}

func lastCause(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		causes := joined.Unwrap()
		return causes[len(causes)-1]
	}
	return nil
}
