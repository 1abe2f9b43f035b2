package openapi

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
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
	plainBody := o.body == nil || (!o.body.isOneArgument && o.body.mediaType == jsonType)
	plain = plainPath && plainBody

	// A parameter's own schema may be only a reference. Input has each schema with its references inlined.
	schemas := document.Lenient[inputSchema](o.Input).Properties

	for _, declared := range o.parameters {
		places = append(places, Place{Name: declared.argument, In: declared.In})
		if !declared.isSentPlainly() || describesObject(schemas.Get(declared.argument)) {
			plain = false
		}
	}

	return places, plain
}

// isSentPlainly reports whether a parameter is sent under its own name, in the default way for its place.
func (p parameter) isSentPlainly() bool {
	hasDefaultStyle := p.Style == defaultStyle(p.In)
	hasDefaultExplode := p.Explode == nil || *p.Explode == (p.In == inQuery)

	return hasDefaultStyle && hasDefaultExplode && p.argument == p.Name && p.Content == nil
}

// describesObject reports whether a schema, or any that it is composed of, has the type object or lists properties.
// The schema must have no references.
func describesObject(text json.RawMessage) bool {
	schema := document.Lenient[schemaJSON](text)
	if slices.Contains(schema.Type, "object") || schema.Properties != nil {
		return true
	}

	parts := slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf)

	return slices.ContainsFunc(parts, describesObject)
}

// HasBody reports whether a request may have a body.
func (o *Operation) HasBody() bool {
	return o.body != nil
}
