package webagent

import (
	"encoding"
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// deriveSchema returns the schema of a type's JSON.
func deriveSchema[T any]() (*jsonschema.Schema, error) {
	// The JSON of these types does not follow from their Go structure.
	known := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[json.Number]():     {Type: "number"},
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
	}
	addTextTypes(known, reflect.TypeFor[T](), map[reflect.Type]bool{})

	return jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: known})
}

// addTextTypes adds the schema of a string for each type within root that is written as text, as a DID, a UUID or an
// IP address is.
func addTextTypes(known map[reflect.Type]*jsonschema.Schema, root reflect.Type, visited map[reflect.Type]bool) {
	if visited[root] || known[root] != nil {
		return
	}
	visited[root] = true

	if isTextType(root) {
		known[root] = &jsonschema.Schema{Type: "string"}
		return
	}

	switch root.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		addTextTypes(known, root.Elem(), visited)
	case reflect.Struct:
		for field := range root.Fields() {
			addTextTypes(known, field.Type, visited)
		}
	}
}

// isTextType reports whether [encoding/json] uses a type's text methods. A type's own JSON methods come before those.
func isTextType(candidate reflect.Type) bool {
	methods := reflect.PointerTo(candidate)

	hasText := methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()) ||
		methods.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	hasJSON := methods.Implements(reflect.TypeFor[json.Marshaler]()) ||
		methods.Implements(reflect.TypeFor[json.Unmarshaler]())

	return hasText && !hasJSON
}

// schemaText returns the JSON of a derived schema, or nil if there is no schema.
func schemaText(schema *jsonschema.Schema) json.RawMessage {
	if schema == nil {
		return nil
	}

	text, _ := json.Marshal(schema) // A derived schema holds nothing that cannot be encoded.

	return text
}
