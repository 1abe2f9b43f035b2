package did

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const maxProblems = 100

// A parser builds one Document and notes what it has to leave out.
type parser struct {
	inspecting bool // problems are wanted
	root       object
	doc        Document
	declared   map[string]declaration // by absolute id
	problems   []string
}

// A declaration is a method's key, or why it has no usable one.
type declaration struct {
	key PublicKey
	err error
}

func (p *parser) notef(format string, args ...any) {
	if p.inspecting && len(p.problems) < maxProblems {
		p.problems = append(p.problems, fmt.Sprintf(format, args...))
	}
}

func (p *parser) parse(data []byte) (doc *Document, err error) {
	if len(data) > MaxDocumentSize {
		return nil, malformed(errors.New("it is larger than 1 MiB"))
	}
	if p.doc.text, err = decodeText(data); err != nil {
		return nil, malformed(err)
	}
	if p.root, err = decodeStrict(p.doc.text); err != nil {
		return nil, malformed(err)
	}
	if p.root.str("id") == "" {
		return nil, malformed(errors.New(`it has no "id"`))
	}
	if p.doc.id, err = Parse(p.root.str("id")); err != nil {
		return nil, malformed(err)
	}
	if err := p.readStatus(); err != nil {
		return nil, malformed(err)
	}
	p.readMethods()
	p.readServices()
	if err := p.checkBinding(); err != nil {
		return nil, err
	}
	checked := p.doc // a copy, so that the parser's tables can be freed
	return &checked, nil
}

func (p *parser) readStatus() error {
	// Reading "true" in quotes as false would revive a retired DID.
	if p.root.has("deactivated") && json.Unmarshal(p.root["deactivated"], &p.doc.deactivated) != nil {
		return errors.New(`"deactivated" must be true or false`)
	}
	if !p.root.has("successorDid") {
		return nil
	}
	successor, err := Parse(p.root.str("successorDid"))
	switch {
	case err != nil:
		p.notef("successorDid: %v", err)
	case !p.doc.deactivated:
		p.notef("successorDid is ignored, because the document is not deactivated")
	default:
		p.doc.successor = successor
	}
	return nil
}

func (p *parser) readMethods() {
	p.declared = map[string]declaration{}
	var order []string
	// publicKey is the name that verificationMethod had before DID Core.
	for _, member := range []string{"verificationMethod", "publicKey", "authentication", "assertionMethod"} {
		for _, entry := range asList(p.root[member]) {
			if id, method := p.readEntry(entry); method != nil && p.declare(id, method) {
				order = append(order, id)
			}
		}
	}
	for _, id := range order {
		if d := p.declared[id]; d.err == nil {
			p.doc.methods = append(p.doc.methods, Method{id, d.key})
		}
	}
	p.doc.authentication = p.readRelationship("authentication")
	p.doc.assertion = p.readRelationship("assertionMethod")
	for _, entry := range asList(p.root["keyAgreement"]) {
		id, method := p.readEntry(entry)
		if _, ok := p.declared[id]; method == nil && !ok {
			p.notef("keyAgreement: %.200q is a dangling reference: no method has that id", id)
		}
	}
}

// readEntry returns the absolute id that a list entry names, and the method
// itself where the entry embeds one.
func (p *parser) readEntry(entry json.RawMessage) (id string, method object) {
	method = asObject(entry)
	switch {
	case method == nil:
		return p.absolute(asString(entry)), nil
	case method.str("publicKey") != "": // a reference, as written before DID Core
		return p.absolute(method.str("publicKey")), nil
	}
	return p.absolute(method.str("id")), method
}

// declare records a method and reports whether its id is new.
func (p *parser) declare(id string, method object) bool {
	key, err := decodeKey(method)
	if fragment, ok := strings.CutPrefix(id, p.doc.id.s+"#"); !ok || fragment == "" {
		err = errors.New("its id is not this DID followed by a #fragment")
	}
	earlier, seen := p.declared[id]
	switch {
	case !seen || earlier.err != nil && !errors.Is(earlier.err, errAmbiguous):
		p.declared[id] = declaration{key, err}
	case err == nil && !earlier.key.Equal(key):
		p.declared[id] = declaration{err: errAmbiguous}
	}
	return !seen
}

var errAmbiguous = errors.New("two different keys have this id")

func (p *parser) readRelationship(member string) []Method {
	var methods []Method
	listed := map[string]bool{}
	for i, entry := range asList(p.root[member]) {
		id, _ := p.readEntry(entry)
		d, ok := p.declared[id]
		switch {
		case id == "":
			p.notef("%s: entry %d is neither a reference nor a method with an id", member, i+1)
		case !ok:
			p.notef("%s: %.200q is a dangling reference: no method has that id", member, id)
		case d.err != nil:
			p.notef("%s: %.200q cannot be used: %v", member, id, d.err)
		case !listed[id]:
			listed[id] = true
			methods = append(methods, Method{id, d.key})
		}
	}
	return methods
}

func (p *parser) readServices() {
	for i, entry := range asList(p.root["service"]) {
		members := asObject(entry)
		if !members.has("serviceEndpoint") {
			p.notef("service: entry %d has no serviceEndpoint", i+1)
			continue
		}
		service := Service{ID: p.absolute(members.str("id")), Endpoint: members.str("serviceEndpoint"), JSON: entry}
		for _, t := range asList(members["type"]) {
			if name := asString(t); name != "" {
				service.Types = append(service.Types, name)
			}
		}
		p.doc.services = append(p.doc.services, service)
	}
}

func (p *parser) absolute(reference string) string {
	if strings.HasPrefix(reference, "#") {
		return p.doc.id.s + reference
	}
	return reference
}
