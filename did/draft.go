package did

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// A draft is a document that is being changed. It edits the raw members, so that those which this
// package does not know survive. Its methods collect their errors, and prove returns them.
type draft struct {
	id   DID
	root object
	w3c  bool // whether the last proof had the W3C form
	err  error
}

func newDraft(doc *Document) *draft {
	root := doc.root()

	return &draft{id: doc.id, root: root, w3c: hasW3CProof(root)}
}

// hasW3CProof reports whether a document's proof has the form that [Template.W3CProof] describes.
func hasW3CProof(root object) bool {
	return asObject(root["proof"]).has("@context")
}

func (d *draft) apply(revision Revision) {
	d.remove(revision.Remove)

	for _, method := range revision.Authentication {
		d.addMethod("authentication", method)
	}
	for _, method := range revision.Assertion {
		d.addMethod("assertionMethod", method)
	}

	for _, service := range revision.Services {
		d.addService(service)
	}

	if revision.Deactivate {
		d.deactivate(revision.Successor)
	}
}

// remove takes the entries with these absolute ids out of every list. A list that becomes empty goes too.
func (d *draft) remove(ids []string) {
	members := []string{
		"verificationMethod", "publicKey", "authentication", "assertionMethod", "keyAgreement",
		"capabilityInvocation", "capabilityDelegation", "service",
	}

	isRemoved := func(entry json.RawMessage) bool {
		id, _ := readEntry(d.id, entry)

		return id != "" && slices.Contains(ids, id)
	}

	for _, member := range members {
		entries := asList(d.root[member])
		if !slices.ContainsFunc(entries, isRemoved) {
			continue
		}

		kept := slices.DeleteFunc(entries, isRemoved)
		if len(kept) == 0 {
			delete(d.root, member)
		} else {
			d.root[member] = d.encode(kept)
		}
	}
}

// addMethod declares a key, and lists it under a relationship such as authentication.
func (d *draft) addMethod(relationship string, method Method) {
	if method.Key.curve != Ed25519 {
		d.err = errors.New("only Ed25519 keys can be added")
		return
	}

	d.addContext(multikeyContext)
	d.add("verificationMethod", multikey(d.id, method))
	d.add(relationship, method.ID)
}

// A serviceJSON is a service that is written from the fields of a [Service].
type serviceJSON struct {
	ID       string `json:"id"`
	Type     any    `json:"type"` // a string, or a list of strings
	Endpoint string `json:"serviceEndpoint"`
}

func (d *draft) addService(service Service) {
	if service.JSON != nil {
		d.add("service", service.JSON)
		return
	}

	entry := serviceJSON{ID: service.ID, Type: service.Types, Endpoint: service.Endpoint}
	if len(service.Types) == 1 {
		entry.Type = service.Types[0] // the SDKs cannot read a list here
	}

	d.add("service", entry)
}

func (d *draft) deactivate(successor DID) {
	d.root["deactivated"] = d.encode(true)

	if successor.IsZero() {
		delete(d.root, "successorDid")
	} else {
		d.root["successorDid"] = d.encode(successor)
	}
}

// addContext adds a JSON-LD context, unless the document is plain JSON and has none.
func (d *draft) addContext(url string) {
	if d.root.has("@context") {
		d.add("@context", url)
	}
}

// add appends value to the list in a member, unless the list already has it.
func (d *draft) add(member string, value any) {
	added := d.encode(value)
	entries := asList(d.root[member])

	for _, entry := range entries {
		if bytes.Equal(entry, added) {
			return
		}
	}

	d.root[member] = d.encode(append(entries, added))
}

// encode returns value as JSON, with characters such as & in a URL left unescaped.
func (d *draft) encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)

	if err := encoder.Encode(value); err != nil {
		d.err = errors.Join(d.err, err)
	}

	return bytes.TrimSpace(text.Bytes())
}

// prove replaces the proof, and then checks the result as any verifier would.
func (d *draft) prove(prover Credential, created time.Time) (*Document, error) {
	delete(d.root, "proof")

	// No proof suite for DID documents uses P-256, so such a key leaves the document without a proof.
	// The result is still valid, because the binding key of an e1 or k1 DID is never on that curve.
	if prover.Key.public.curve != P256 {
		d.addProof(prover, created)
	}

	text := d.format()
	if d.err != nil {
		return nil, d.err
	}

	return ParseDocument(text)
}

func (d *draft) addProof(prover Credential, created time.Time) {
	d.addContext(integrityContext)
	w3c := d.w3c && prover.Key.public.curve == Ed25519

	proof, err := makeProof(d.root, prover, created, w3c)
	if err != nil {
		d.err = errors.Join(d.err, err)
		return
	}

	d.root["proof"] = d.encode(proof)
}

// format returns the document as indented JSON.
func (d *draft) format() []byte {
	var members []string
	for _, name := range d.memberOrder() {
		if value, ok := d.root[name]; ok {
			members = append(members, string(d.encode(name))+":"+string(value))
		}
	}
	compact := "{" + strings.Join(members, ",") + "}\n"

	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(compact), "", "  "); err != nil {
		d.err = errors.Join(d.err, err)
	}

	return indented.Bytes()
}

// memberOrder returns the order in which members are written, for the sake of human readers: the usual
// members first, then the others by name, and the proof last.
func (d *draft) memberOrder() []string {
	order := []string{
		"@context", "id", "alsoKnownAs", "deactivated", "successorDid",
		"verificationMethod", "authentication", "assertionMethod",
	}

	var others []string
	for _, name := range slices.Sorted(maps.Keys(d.root)) {
		if name != "proof" && !slices.Contains(order, name) {
			others = append(others, name)
		}
	}

	return slices.Concat(order, others, []string{"proof"})
}
