package did

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// MaxDocumentSize is the size in bytes of the largest document that [ParseDocument] reads.
const MaxDocumentSize = 1 << 20

// Every error of [ParseDocument] wraps one of these.
var (
	ErrMalformed = errors.New("malformed DID document")
	ErrBinding   = errors.New("the document does not hold the key that its DID names")
	ErrProof     = errors.New("bad document proof")
)

// A Document is a checked DID document. It is immutable. It keeps the JSON that it was read from,
// including the members that this package does not know.
type Document struct {
	text []byte
	id   DID

	methods        []Method
	authentication []Method
	assertion      []Method
	services       []Service

	deactivated bool
	successor   DID
}

// A Service is an endpoint that a document advertises.
type Service struct {
	ID    string // an absolute DID URL
	Types []string
	// Endpoint is the serviceEndpoint, if that is a string.
	Endpoint string
	// JSON is the whole entry, with any other members and any other shape of serviceEndpoint.
	JSON json.RawMessage
}

// ParseDocument reads and checks a document. What it demands depends on the DID's profile:
//
//   - An [E1] document must be proved by the key that its DID names.
//   - A [K1] document must list the key that its DID names, and any proof must come from that key.
//   - Other DIDs name no key, so their proofs are not checked. [Inspect] reports a bad one.
//
// A key or a service that cannot be used is left out, and does not invalidate the rest.
func ParseDocument(data []byte) (*Document, error) {
	var reader parser

	return reader.parse(data)
}

// A Report says what [Inspect] found.
type Report struct {
	// ID is the document's id as written, valid or not.
	ID string
	// Document and Err are what [ParseDocument] returns.
	Document *Document
	Err      error
	// Problems are faults that do not invalidate the document, such as a dangling reference. Only the
	// first hundred are kept.
	Problems []string
}

// Inspect is [ParseDocument] with an account of everything that was left out.
func Inspect(data []byte) Report {
	reader := parser{inspecting: true}
	doc, err := reader.parse(data)

	return Report{ID: reader.root.str("id"), Document: doc, Err: err, Problems: reader.problems}
}

// ID returns the DID that the document claims to describe.
func (d *Document) ID() DID {
	return d.id
}

// Methods returns every signing key, whatever it is listed for.
func (d *Document) Methods() []Method {
	return slices.Clone(d.methods)
}

// Authentication returns the keys that may sign requests, in document order. A deactivated document has
// none, and a k1 document has only its binding key.
func (d *Document) Authentication() []Method {
	return slices.Clone(d.authentication)
}

// AuthenticationKey looks an absolute DID URL up in [Document.Authentication].
func (d *Document) AuthenticationKey(id string) (PublicKey, bool) {
	return findKey(d.authentication, id)
}

// AssertionKey looks an absolute DID URL up among the keys that may sign statements.
func (d *Document) AssertionKey(id string) (PublicKey, bool) {
	return findKey(d.assertion, id)
}

// Services returns the well-formed services.
func (d *Document) Services() []Service {
	services := slices.Clone(d.services)
	for i, service := range services {
		services[i].Types = slices.Clone(service.Types)
		services[i].JSON = bytes.Clone(service.JSON)
	}

	return services
}

// AlsoKnownAs returns the other names that the document claims.
func (d *Document) AlsoKnownAs() []string {
	return asStrings(d.root()["alsoKnownAs"])
}

// Deactivated reports whether the DID is retired, and so never authenticates.
func (d *Document) Deactivated() bool {
	return d.deactivated
}

// Successor returns the DID that a deactivated document names as its replacement. That is only a claim:
// package resolver checks the chain.
func (d *Document) Successor() (DID, bool) {
	return d.successor, !d.successor.IsZero()
}

// JSON returns the document as it was received, in UTF-8.
func (d *Document) JSON() []byte {
	return bytes.Clone(d.text)
}

// MarshalJSON implements [json.Marshaler].
func (d *Document) MarshalJSON() ([]byte, error) {
	return d.JSON(), nil
}

// Equal reports whether two documents say the same, apart from spacing and the order of members.
func (d *Document) Equal(other *Document) bool {
	return sameJSON(d.text, other.text)
}

// root decodes the document's members again. A Document does not keep them, because a resolver caches
// many documents and rarely needs more than their keys.
func (d *Document) root() object {
	return asObject(d.text)
}
