package did

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// MaxDocumentSize is the largest document, in bytes, that [ParseDocument] reads.
const MaxDocumentSize = 1 << 20

// Every error of [ParseDocument] wraps one of these.
var (
	ErrMalformed = errors.New("malformed DID document")
	ErrBinding   = errors.New("the document does not hold the key that its DID names")
	ErrProof     = errors.New("bad document proof")
)

// A Document is a checked DID document. It is immutable, and keeps the JSON
// that it came from, with the members that this package does not know.
type Document struct {
	text           []byte
	id             DID
	methods        []Method
	authentication []Method
	assertion      []Method
	services       []Service
	deactivated    bool
	successor      DID
}

// A Service is an endpoint that a document advertises.
type Service struct {
	ID    string // absolute
	Types []string
	// Endpoint is the serviceEndpoint if that is a string. Other shapes, and all
	// other members, are in JSON.
	Endpoint string
	JSON     json.RawMessage
}

// ParseDocument reads and checks a document. An e1 document must be proved by
// the key that its DID names; a k1 document must list that key, and any proof
// must come from it. Other profiles have nothing to bind a proof to, so theirs
// is only reported on by [Inspect].
//
// Keys and services that cannot be used are left out, and block nothing else.
func ParseDocument(data []byte) (*Document, error) {
	return new(parser).parse(data)
}

// A Report says what [Inspect] found.
type Report struct {
	// ID is the document's id as written, valid or not.
	ID string
	// Document and Err are what [ParseDocument] returns.
	Document *Document
	Err      error
	// Problems are faults that do not invalidate the document, such as a
	// dangling reference. Only the first hundred are kept.
	Problems []string
}

// Inspect is [ParseDocument] with an account of all that it left out.
func Inspect(data []byte) Report {
	p := parser{inspecting: true}
	doc, err := p.parse(data)
	return Report{ID: p.root.str("id"), Document: doc, Err: err, Problems: p.problems}
}

// ID returns the DID that the document claims to describe.
func (d *Document) ID() DID { return d.id }

// Methods returns every signing key, whatever it is listed for.
func (d *Document) Methods() []Method { return slices.Clone(d.methods) }

// Authentication returns the keys that may sign requests, in document order.
// A deactivated document has none, and a k1 document only its binding key.
func (d *Document) Authentication() []Method { return slices.Clone(d.authentication) }

// AuthenticationKey looks an absolute DID URL up in [Document.Authentication].
func (d *Document) AuthenticationKey(id string) (PublicKey, bool) {
	return find(d.authentication, id)
}

// AssertionKey looks an absolute DID URL up among the keys that may sign statements.
func (d *Document) AssertionKey(id string) (PublicKey, bool) { return find(d.assertion, id) }

// Services returns the well-formed services.
func (d *Document) Services() []Service {
	services := slices.Clone(d.services)
	for i, s := range services {
		services[i].Types, services[i].JSON = slices.Clone(s.Types), bytes.Clone(s.JSON)
	}
	return services
}

// Deactivated reports whether the DID is retired, and so never authenticates.
func (d *Document) Deactivated() bool { return d.deactivated }

// Successor returns the DID that a deactivated document names as its next. It
// is a claim: nothing here has checked the chain.
func (d *Document) Successor() (DID, bool) { return d.successor, !d.successor.IsZero() }

// JSON returns the document as it was received, in UTF-8.
func (d *Document) JSON() []byte { return bytes.Clone(d.text) }

// MarshalJSON implements [json.Marshaler].
func (d *Document) MarshalJSON() ([]byte, error) { return d.JSON(), nil }

// Equal reports whether both say the same, spacing and member order aside.
func (d *Document) Equal(other *Document) bool {
	return sameJSON(d.text, other.text)
}

func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, errX := canonical(a)
	y, errY := canonical(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

func find(methods []Method, id string) (PublicKey, bool) {
	for i := range methods {
		if methods[i].ID == id {
			return methods[i].Key, true
		}
	}
	return PublicKey{}, false
}

func malformed(err error) error { return fmt.Errorf("%w: %w", ErrMalformed, err) }
