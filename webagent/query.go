package webagent

import (
	"encoding/json"
	"net/url"
	"slices"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/awas"
)

// queryArguments says how to read an action's arguments from the query of a URL.
type queryArguments struct {
	// parameters is never nil.
	parameters []awas.Parameter
	// isText holds the arguments that are strings. The others are written as JSON.
	isText map[string]bool
}

// queryArgumentsOf returns nil unless a schema lists all of its arguments, and each is a string, a number or a
// boolean.
func queryArgumentsOf(inputSchema json.RawMessage) *queryArguments {
	schema := document.Lenient[struct {
		Properties           document.Object
		Required             []string
		AdditionalProperties json.RawMessage
		PatternProperties    json.RawMessage
	}](inputSchema)

	if string(schema.AdditionalProperties) != "false" || schema.PatternProperties != nil {
		return nil
	}

	query := &queryArguments{parameters: []awas.Parameter{}, isText: map[string]bool{}}

	for _, property := range schema.Properties {
		types := document.Lenient[struct{ Type document.List[string] }](property.Value).Type
		types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })

		if len(types) != 1 || types[0] == "object" || types[0] == "array" {
			return nil
		}

		query.isText[property.Name] = types[0] == "string"
		query.parameters = append(query.parameters, awas.Parameter{
			Name:     property.Name,
			Location: awas.InQuery,
			Required: slices.Contains(schema.Required, property.Name),
		})
	}

	return query
}

// read returns the arguments in a query. They are still to be checked against the schema.
func (q *queryArguments) read(rawQuery string) (map[string]json.RawMessage, *failure) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, badRequest("the query is not well-formed")
	}

	arguments := make(map[string]json.RawMessage, len(values))

	for name, texts := range values {
		if len(texts) > 1 {
			return nil, badRequest("the argument %.60q is given more than once", name)
		}

		// A value that is not JSON becomes a string, so that the validator names the mistake.
		value := json.RawMessage(texts[0])
		if q.isText[name] || !json.Valid(value) {
			value = document.Quote(texts[0])
		}
		arguments[name] = value
	}

	return arguments, nil
}
