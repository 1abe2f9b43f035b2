package did

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	integrityContext = "https://w3id.org/security/data-integrity/v2"
	multikeyContext  = "https://w3id.org/security/multikey/v1"
)

// A Revision is a change to a document. Removals come first, and members that it
// does not name stay as they are.
type Revision struct {
	// Remove holds the absolute ids of keys and services.
	Remove []string
	// Authentication and Assertion hold Ed25519 keys to list there. A key may be in both.
	Authentication, Assertion []Method
	// Services are written from their JSON if they have it, or else from their other fields.
	Services []Service
	// Deactivate retires the DID for good, in favour of Successor if that is set.
	Deactivate bool
	Successor  DID
	// After is the date of another version that the result must be later than.
	After time.Time
}

// NewCredential makes an Ed25519 key for id. Its fragment is the role and the
// start of the key, so that a replacement never reuses an id.
func NewCredential(id DID, role string) (Credential, error) {
	key, err := GenerateKey(Ed25519)
	if err != nil {
		return Credential{}, err
	}
	return Credential{fmt.Sprintf("%s#%s-%x", id, role, key.public.point[:4]), key}, nil
}

// Method returns the public half of c.
func (c Credential) Method() Method { return Method{c.ID, c.Key.public} }

// Revise returns the document with r applied, proved by prover in the form that
// it was proved in before. Verifiers refuse a version that is older than one they
// have seen, so the new proof is dated later than d's, whatever the clock says.
//
// A deactivated document can only be proved again, by a revision that repeats its deactivation.
func (d *Document) Revise(r Revision, prover Credential) (*Document, error) {
	if d.deactivated && !r.repeats(d) {
		return nil, errors.New("a deactivated document is never changed")
	}

	draft := d.draft()
	draft.apply(r)

	previous, _ := time.Parse(time.RFC3339, asObject(draft.root["proof"]).str("created"))

	return draft.prove(prover, nowOrAfter(previous, r.After))
}

// repeats reports whether r says what a deactivated document says already, and no more.
func (r Revision) repeats(d *Document) bool {
	changes := len(r.Remove) + len(r.Authentication) + len(r.Assertion) + len(r.Services)

	return changes == 0 && r.Deactivate && r.Successor == d.successor
}

// nowOrAfter returns the time in whole seconds, moved on if need be to follow each of dates.
func nowOrAfter(dates ...time.Time) time.Time {
	result := time.Now().Truncate(time.Second)
	for _, date := range dates {
		if !result.After(date) {
			result = date.Truncate(time.Second).Add(time.Second)
		}
	}

	return result
}

// Succeed makes new keys and a new DID on the same stable path. Its document has
// d's services and recovery keys, and names d in alsoKnownAs. Publish it before
// you deactivate d with [Document.Revise].
func (d *Document) Succeed() (*Identity, error) {
	if d.id.fingerprint() == "" {
		return nil, errors.New("only a DID that ends in a key fingerprint can have a successor")
	}
	next, err := create(d.id.Stable(), d.id.Profile(), d.draft().w3c)
	if err != nil {
		return nil, err
	}
	id := next.Document.id
	inherited := Revision{Services: d.Services()}
	for i, s := range inherited.Services { // ids and serviceDid hold the old DID
		inherited.Services[i].JSON = bytes.ReplaceAll(s.JSON, []byte(`"`+d.id.s), []byte(`"`+id.s))
	}
	for _, m := range d.RecoveryKeys() {
		if m.Key.curve == Ed25519 {
			inherited.Assertion = append(inherited.Assertion, Method{id.s + strings.TrimPrefix(m.ID, d.id.s), m.Key})
		}
	}
	draft := next.Document.draft()
	draft.apply(inherited)
	draft.add("alsoKnownAs", d.id)
	next.Document, err = draft.prove(next.Binding, time.Now())
	return next, err
}

// A draft is a document being changed. Its first error is kept for prove.
type draft struct {
	parser
	w3c bool
	err error
}

func (d *Document) draft() *draft {
	root := asObject(d.text)
	return &draft{parser: parser{root: root, doc: *d}, w3c: asObject(root["proof"]).has("@context")}
}

func (d *draft) encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	d.err = errors.Join(d.err, encoder.Encode(value))
	return bytes.TrimSpace(text.Bytes())
}

// add appends value to a list, unless it is there.
func (d *draft) add(member string, value any) {
	entry, list := d.encode(value), asList(d.root[member])
	if !slices.ContainsFunc(list, func(other json.RawMessage) bool { return bytes.Equal(entry, other) }) {
		d.root[member] = d.encode(append(list, entry))
	}
}

func (d *draft) needContext(url string) {
	if d.root.has("@context") {
		d.add("@context", url)
	}
}

func (d *draft) apply(r Revision) {
	for _, member := range []string{"verificationMethod", "publicKey", "authentication", "assertionMethod", "keyAgreement", "capabilityInvocation", "capabilityDelegation", "service"} {
		list := asList(d.root[member])
		kept := slices.DeleteFunc(slices.Clone(list), func(entry json.RawMessage) bool {
			id, _ := d.readEntry(entry)
			return id != "" && slices.Contains(r.Remove, id)
		})
		if len(kept) == 0 && len(list) > 0 {
			delete(d.root, member)
		} else if len(kept) < len(list) {
			d.root[member] = d.encode(kept)
		}
	}
	d.list("authentication", r.Authentication)
	d.list("assertionMethod", r.Assertion)
	for _, s := range r.Services {
		d.addService(s)
	}
	if r.Deactivate {
		d.root["deactivated"] = d.encode(true)
		delete(d.root, "successorDid")
		if !r.Successor.IsZero() {
			d.root["successorDid"] = d.encode(r.Successor)
		}
	}
}

func (d *draft) list(relationship string, methods []Method) {
	for _, m := range methods {
		if m.Key.curve != Ed25519 {
			d.err = errors.New("only Ed25519 keys can be added")
		}
		d.needContext(multikeyContext)
		d.add("verificationMethod", multikey(d.doc.id, m))
		d.add(relationship, m.ID)
	}
}

func (d *draft) addService(s Service) {
	if s.JSON != nil {
		d.add("service", s.JSON)
		return
	}
	entry := struct {
		ID       string `json:"id"`
		Type     any    `json:"type"`
		Endpoint string `json:"serviceEndpoint"`
	}{s.ID, s.Types, s.Endpoint}
	if len(s.Types) == 1 {
		entry.Type = s.Types[0] // the SDKs read no list here
	}
	d.add("service", entry)
}

func (d *draft) prove(prover Credential, created time.Time) (*Document, error) {
	delete(d.root, "proof")
	if curve := prover.Key.public.curve; curve != P256 { // no suite has it, and no DID that needs a proof
		d.needContext(integrityContext)
		proof, err := makeProof(d.root, prover.ID, prover.Key, created, d.w3c && curve == Ed25519)
		d.root["proof"], d.err = d.encode(proof), errors.Join(d.err, err)
	}
	// People read these files, so the usual members keep their usual order.
	first := []string{"@context", "id", "alsoKnownAs", "deactivated", "successorDid", "verificationMethod", "authentication", "assertionMethod"}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(d.root)), func(name string) bool { return name == "proof" || slices.Contains(first, name) })
	var members []string
	for _, name := range slices.Concat(first, rest, []string{"proof"}) {
		if value, ok := d.root[name]; ok {
			members = append(members, string(d.encode(name))+":"+string(value))
		}
	}
	var text bytes.Buffer
	if err := errors.Join(d.err, json.Indent(&text, []byte("{"+strings.Join(members, ",")+"}\n"), "", "  ")); err != nil {
		return nil, err
	}
	return ParseDocument(text.Bytes())
}
