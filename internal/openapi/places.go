package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// A Place is where an argument goes: path, query or header.
type Place struct{ Name, In string }

// Places returns where the arguments go that are not members of a JSON body. It
// reports false if that is not all a client must know: if a parameter has another
// name or an unusual style, or the body is not an object of the other arguments.
func (o *Operation) Places() (places []Place, plain bool) {
	plain = o.template.query == "" && (o.body == nil || !o.body.whole && o.body.mediaType == "application/json")
	for _, p := range o.parameters {
		usual := (p.Style == "" || p.Style == styles[p.In][0]) && (p.Explode == nil || *p.Explode == (p.In == inQuery))
		plain = plain && usual && p.argument == p.Name && p.Content == nil && !slices.Contains(typesOf(p.Schema), "object")
		places = append(places, Place{p.argument, p.In})
	}
	return places, plain && !strings.Contains(o.Path, "#")
}

// HasBody reports whether a request may have one.
func (o *Operation) HasBody() bool { return o.body != nil }

func typesOf(schema json.RawMessage) []string {
	return document.Lenient[struct{ Type document.List[string] }](schema).Type
}
