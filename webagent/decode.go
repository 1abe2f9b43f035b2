package webagent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// decodeArguments fills in a function's input with the values that the validator has checked. typeSchema is derived
// from the input's type, and is nil if that was not possible.
//
// The arguments are decoded and encoded again first. Of two members with one name the validator checks only the last,
// but decoding them straight into a struct would merge both.
func decodeArguments(arguments map[string]json.RawMessage, typeSchema *jsonschema.Schema, input any) error {
	values := make(map[string]any, len(arguments))

	for name, text := range arguments {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()

		var value any
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		values[name] = value
	}

	if err := prepareObject(values, typeSchema); err != nil {
		return err
	}

	text, err := json.Marshal(values)
	if err != nil {
		return err
	}

	if err := json.Unmarshal(text, input); err != nil {
		return refuseUndecodable(err)
	}

	return nil
}

// prepareValue closes the gaps between how JSON Schema and [encoding/json] read a value.
func prepareValue(value any, typeSchema *jsonschema.Schema) (any, error) {
	if typeSchema == nil {
		return value, nil
	}

	switch value := value.(type) {
	case map[string]any:
		return value, prepareObject(value, typeSchema)
	case []any:
		return value, prepareList(value, typeSchema)
	case json.Number:
		return prepareNumber(value, typeSchema), nil
	default:
		return value, nil
	}
}

// prepareObject refuses a member whose name differs from a field's only in case. A schema that allows other members
// would not check "COUNT" by its rules for "count", and yet encoding/json would put it into that field.
func prepareObject(object map[string]any, typeSchema *jsonschema.Schema) error {
	if typeSchema == nil {
		return nil
	}

	for name, value := range object {
		memberSchema, isField := typeSchema.Properties[name]
		if !isField {
			for field := range typeSchema.Properties {
				if strings.EqualFold(name, field) {
					return Refuse(http.StatusBadRequest, fmt.Sprintf("%.60q must be written %.60q", name, field))
				}
			}

			memberSchema = typeSchema.AdditionalProperties
		}

		prepared, err := prepareValue(value, memberSchema)
		if err != nil {
			return err
		}
		object[name] = prepared
	}

	return nil
}

func prepareList(list []any, typeSchema *jsonschema.Schema) error {
	for i, item := range list {
		prepared, err := prepareValue(item, typeSchema.Items)
		if err != nil {
			return err
		}
		list[i] = prepared
	}

	return nil
}

// prepareNumber writes 2.0 as 2 for an integer field. JSON Schema calls both integers, and a client that holds all
// numbers as floats may send the first, but encoding/json takes only the second.
func prepareNumber(number json.Number, typeSchema *jsonschema.Schema) json.Number {
	wantsInteger := typeSchema.Type == "integer" || slices.Contains(typeSchema.Types, "integer")

	whole, fraction, _ := strings.Cut(string(number), ".")
	if wantsInteger && strings.Trim(fraction, "0") == "" {
		return json.Number(whole)
	}

	return number
}

// refuseUndecodable refuses an argument that fits the schema and not the type, as 1e30 fits "integer" and no int.
func refuseUndecodable(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		message := fmt.Sprintf("%.60s cannot be the JSON %.60s", mismatch.Field, mismatch.Value)
		return Refuse(http.StatusBadRequest, message)
	}

	if badTime, ok := errors.AsType[*time.ParseError](err); ok {
		message := fmt.Sprintf("%.60q is not a time such as 2026-01-02T15:04:05Z", badTime.Value)
		return Refuse(http.StatusBadRequest, message)
	}

	// The error comes from one of the author's types, so its text may not be meant for callers.
	return &Refusal{Status: http.StatusBadRequest, Message: "an argument is not in the right form", Cause: err}
}
