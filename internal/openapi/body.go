package openapi

import (
	"encoding/json"
	"fmt"
	"mime"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

// The media types in which a body can be sent.
const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
	textType = "text/plain"
)

// bodyArgument is the name of the argument for a body whose members cannot be arguments of their own.
const bodyArgument = "body"

// A body describes the body of an operation's request.
type body struct {
	mediaType   string
	description string
	// schema is set only while the operation is being loaded.
	schema bodySchema
	// isOneArgument is true if the body is the value of [bodyArgument]. Otherwise the body is an object of the
	// arguments that no parameter takes.
	isOneArgument bool
	// optional is true only for an explicit "required: false", since files leave the member out by oversight.
	optional bool
	// fieldStyles has the styles that a form declares for its fields.
	fieldStyles map[string]parameter
}

// requestBodyJSON is OpenAPI's Request Body Object.
type requestBodyJSON struct {
	Description string
	Required    *bool
	Content     document.Object
}

// mediaJSON is OpenAPI's Media Type Object.
type mediaJSON struct {
	Schema   json.RawMessage
	Encoding map[string]parameter
}

// readBody reads an operation's requestBody. It returns nil if there is none, or if the body is optional and
// cannot be sent.
func (l *loader) readBody(operation *Operation, raw json.RawMessage) (*body, error) {
	object, err := l.follow(raw)
	if err != nil {
		return nil, err
	}

	source := document.Lenient[requestBodyJSON](object)
	if len(source.Content) == 0 {
		return nil, nil
	}
	optional := source.Required != nil && !*source.Required

	requestBody, err := l.readContent(source.Content)
	if err != nil && optional {
		operation.addNote("its body is left out: %v", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	requestBody.description = source.Description
	requestBody.optional = optional

	return requestBody, nil
}

// readContent describes a body in the best of the media types that it may have.
func (l *loader) readContent(content document.Object) (*body, error) {
	mediaType, media := chooseMedia(content)
	if mediaType == "" {
		return nil, fmt.Errorf("%.100q is not supported, only JSON, forms and plain text", content[0].Name)
	}
	if mediaType == textType {
		media.Schema = json.RawMessage(stringSchema)
	}

	schema, err := l.readBodySchema(media.Schema)
	if err != nil {
		return nil, err
	}

	return &body{
		mediaType:     mediaType,
		schema:        schema,
		isOneArgument: !schema.isPlainObject,
		fieldStyles:   media.Encoding,
	}, nil
}

// readBodySchema reads the schema of a body once, however many operations share it.
func (l *loader) readBodySchema(source json.RawMessage) (bodySchema, error) {
	schema, cached := l.bodySchemas[string(source)]
	if !cached {
		inlined, err := l.refs.Schema(source)
		if err != nil {
			return bodySchema{}, err
		}

		schema = newBodySchema(inlined)
		l.bodySchemas[string(source)] = schema
	}

	// Each operation's Input gets its own copy of the text.
	if err := l.countExpansion(len(schema.text)); err != nil {
		return bodySchema{}, err
	}

	return schema, nil
}

// chooseMedia prefers JSON to a form, and a form to text. It returns "" if content has none of them.
func chooseMedia(content document.Object) (string, mediaJSON) {
	for _, suffix := range []string{jsonType, "+json", "/json", formType, "*/*", "application/*", textType} {
		for _, offered := range content {
			mediaType, _, _ := mime.ParseMediaType(offered.Name)
			if !strings.HasSuffix(mediaType, suffix) {
				continue
			}

			if strings.Contains(mediaType, "*") {
				mediaType = jsonType
			}

			return mediaType, document.Lenient[mediaJSON](offered.Value)
		}
	}

	return "", mediaJSON{}
}

// avoidClashes makes the body one argument if one of its writable members has the name of a parameter.
func (b *body) avoidClashes(parameters []parameter) {
	clashes := func(declared parameter) bool { return b.schema.hasWritable(declared.Name) }

	if !b.isOneArgument && slices.ContainsFunc(parameters, clashes) {
		b.isOneArgument = true
	}
}

// addArguments adds the arguments that make up the body to an operation's input.
func (b *body) addArguments(input *inputSchema, takenNames map[string]bool) {
	if b.isOneArgument {
		input.add(bodyArgument, document.WithDescription(b.schema.text, b.description), !b.optional)
		return
	}

	for _, name := range b.schema.names {
		if !takenNames[name] {
			input.add(name, b.schema.members[name], b.schema.required[name] && !b.optional)
		}
	}

	// An object that lists its members and says nothing of others is taken to have no others.
	if b.schema.additionalProperties != nil {
		input.AdditionalProperties = b.schema.additionalProperties
	} else if len(b.schema.names) == 0 {
		input.AdditionalProperties = json.RawMessage("true")
	}
}

// encode returns the body for the arguments that no parameter has taken, or nil to send none.
func (b *body) encode(arguments map[string]json.RawMessage) []byte {
	value := b.value(arguments)

	switch {
	case value == nil:
		return nil
	case b.mediaType == formType && isObject(value):
		pairs := formPairs(document.Lenient[document.Object](value), b.fieldStyles)
		return []byte(strings.Join(pairs, "&"))
	case b.mediaType == formType || b.mediaType == textType:
		return []byte(plainText(value))
	}

	return value
}

// value returns the body as JSON, or nil if there is none.
func (b *body) value(arguments map[string]json.RawMessage) json.RawMessage {
	if b.isOneArgument {
		return arguments[bodyArgument]
	}
	if len(arguments) == 0 && b.optional {
		return nil
	}

	return sortedObject(arguments).JSON()
}
