package openapi

import (
	"slices"
	"strings"
)

// A Place says where in a request an argument goes.
type Place struct {
	// Name is the argument's name.
	Name string
	// In is path, query or header.
	In string
}

// Places returns the places of the arguments that do not go to the body.
//
// plain is true if a client that knows only these places can build the request: no parameter is an object, is
// renamed or has an unusual style, the path fixes no query, and any body is a JSON object of the other arguments.
func (o *Operation) Places() (places []Place, plain bool) {
	plainPath := o.template.query == "" && !strings.Contains(o.Path, "#")
	plainBody := o.body == nil || !o.body.isOneArgument && o.body.mediaType == jsonType
	plain = plainPath && plainBody

	for _, declared := range o.parameters {
		places = append(places, Place{Name: declared.argument, In: declared.In})
		if !declared.isPlain() {
			plain = false
		}
	}

	return places, plain
}

// isPlain reports whether a parameter is a scalar or a list that is sent under its own name, in the default way.
func (p parameter) isPlain() bool {
	hasDefaultStyle := p.Style == defaultStyle(p.In)
	hasDefaultExplode := p.Explode == nil || *p.Explode == (p.In == inQuery)
	isStructured := p.Content != nil || slices.Contains(typesOf(p.Schema), "object")

	return hasDefaultStyle && hasDefaultExplode && p.argument == p.Name && !isStructured
}

// HasBody reports whether a request may have a body.
func (o *Operation) HasBody() bool {
	return o.body != nil
}
