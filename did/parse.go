package did

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const maxProblems = 100

var errAmbiguous = errors.New("two different keys have this id")

// A parser builds one Document, and notes what it has to leave out.
type parser struct {
	root     object
	doc      Document
	declared map[string]declaration // by absolute id

	// Problems are collected only for Inspect.
	inspecting bool
	problems   []string
}

// A declaration is the key of a verification method, or the reason why the method has no usable key.
type declaration struct {
	key PublicKey
	err error
}

// notef records a problem that does not invalidate the document.
func (p *parser) notef(format string, args ...any) {
	if p.inspecting && len(p.problems) < maxProblems {
		p.problems = append(p.problems, fmt.Sprintf(format, args...))
	}
}

func (p *parser) parse(data []byte) (*Document, error) {
	if err := p.read(data); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := p.checkBinding(); err != nil {
		return nil, err
	}

	// A pointer into the parser would keep all its tables in memory.
	checked := p.doc

	return &checked, nil
}

// read fills in the document. It checks no proof.
func (p *parser) read(data []byte) (err error) {
	if len(data) > MaxDocumentSize {
		return errors.New("it is larger than 1 MiB")
	}

	p.doc.text, err = decodeText(data)
	if err != nil {
		return err
	}

	p.root, err = decodeStrict(p.doc.text)
	if err != nil {
		return err
	}

	id := p.root.str("id")
	if id == "" {
		return errors.New(`it has no "id"`)
	}

	p.doc.id, err = Parse(id)
	if err != nil {
		return err
	}

	// Only a boolean is accepted. Ignoring another type, such as the string "true", would revive a retired DID.
	if p.root.has("deactivated") {
		if err := json.Unmarshal(p.root["deactivated"], &p.doc.deactivated); err != nil {
			return errors.New(`"deactivated" must be true or false`)
		}
	}

	p.doc.successor = p.readSuccessor()
	p.doc.methods = p.readMethods()
	p.doc.authentication = p.readRelationship("authentication")
	p.doc.assertion = p.readRelationship("assertionMethod")
	p.noteDanglingKeyAgreements()
	p.doc.services = p.readServices()

	return nil
}

// readSuccessor returns the zero DID unless the document is deactivated and names a valid successor.
func (p *parser) readSuccessor() DID {
	if !p.root.has("successorDid") {
		return DID{}
	}

	successor, err := Parse(p.root.str("successorDid"))
	if err != nil {
		p.notef("successorDid: %v", err)
		return DID{}
	}

	if !p.doc.deactivated {
		p.notef("successorDid is ignored, because the document is not deactivated")
		return DID{}
	}

	return successor
}

// readMethods declares every verification method, wherever it is written, and returns the usable ones in
// document order.
func (p *parser) readMethods() []Method {
	p.declared = map[string]declaration{}
	var ids []string

	// publicKey is the name that verificationMethod had before DID Core.
	for _, member := range []string{"verificationMethod", "publicKey", "authentication", "assertionMethod"} {
		for _, entry := range asList(p.root[member]) {
			id, embedded := readEntry(p.doc.id, entry)
			if embedded == nil {
				continue
			}

			if _, ok := p.declared[id]; !ok {
				ids = append(ids, id)
			}
			p.declare(id, embedded)
		}
	}

	var usable []Method
	for _, id := range ids {
		declared := p.declared[id]
		if declared.err == nil {
			usable = append(usable, Method{ID: id, Key: declared.key})
		}
	}

	return usable
}

// readEntry returns the absolute id that an entry in one of subject's lists names. If the entry is more
// than a reference, it also returns the embedded object.
func readEntry(subject DID, entry json.RawMessage) (id string, embedded object) {
	embedded = asObject(entry)
	if embedded == nil {
		return subject.absolute(asString(entry)), nil
	}

	// Before DID Core, a reference was an object with the member publicKey.
	reference := embedded.str("publicKey")
	if reference != "" {
		return subject.absolute(reference), nil
	}

	return subject.absolute(embedded.str("id")), embedded
}

// declare records a method's key. Where an id is repeated, a usable key replaces an unusable one, and two
// different keys make the id unusable for good.
func (p *parser) declare(id string, method object) {
	key, err := decodeKey(method)

	fragment, underOwnDID := strings.CutPrefix(id, p.doc.id.text+"#")
	if !underOwnDID || fragment == "" {
		err = errors.New("its id is not this DID followed by a #fragment")
	}

	earlier, repeated := p.declared[id]

	switch {
	case errors.Is(earlier.err, errAmbiguous):
		// No later declaration can settle which key was meant.
	case !repeated || earlier.err != nil:
		p.declared[id] = declaration{key: key, err: err}
	case err == nil && !earlier.key.Equal(key):
		p.declared[id] = declaration{err: errAmbiguous}
	}
}

// readRelationship returns the usable methods that a member such as authentication lists, each once.
func (p *parser) readRelationship(member string) []Method {
	var methods []Method
	listed := map[string]bool{}

	for i, entry := range asList(p.root[member]) {
		id, _ := readEntry(p.doc.id, entry)
		declared, isDeclared := p.declared[id]

		switch {
		case id == "":
			p.notef("%s: entry %d is neither a reference nor a method with an id", member, i+1)
		case !isDeclared:
			p.notef("%s: %.200q is a dangling reference: no method has that id", member, id)
		case declared.err != nil:
			p.notef("%s: %.200q cannot be used: %v", member, id, declared.err)
		case !listed[id]:
			listed[id] = true
			methods = append(methods, Method{ID: id, Key: declared.key})
		}
	}

	return methods
}

// noteDanglingKeyAgreements records a problem for each keyAgreement reference that names no method.
// This package makes no other use of that list.
func (p *parser) noteDanglingKeyAgreements() {
	for _, entry := range asList(p.root["keyAgreement"]) {
		id, embedded := readEntry(p.doc.id, entry)
		_, isDeclared := p.declared[id]

		if embedded == nil && !isDeclared {
			p.notef("keyAgreement: %.200q is a dangling reference: no method has that id", id)
		}
	}
}

func (p *parser) readServices() []Service {
	var services []Service

	for i, entry := range asList(p.root["service"]) {
		members := asObject(entry)
		if !members.has("serviceEndpoint") {
			p.notef("service: entry %d has no serviceEndpoint", i+1)
			continue
		}

		services = append(services, Service{
			ID:       p.doc.id.absolute(members.str("id")),
			Types:    asStrings(members["type"]),
			Endpoint: members.str("serviceEndpoint"),
			JSON:     entry,
		})
	}

	return services
}
