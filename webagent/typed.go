package webagent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/staticpage"
)

// Write makes an action of a function. Clients ask their user before they call it.
//
// In is a struct or a map, and its members are the arguments, named as [encoding/json] names them. A field is required
// unless its tag says omitempty or omitzero, and a jsonschema tag is its description. Any other argument is refused.
// For rules that a type cannot state, such as a range, replace the action's InputSchema. If no schema can be derived
// from In, [New] fails. If none can be derived from Out, the result goes undescribed.
//
// The function's errors are treated as those of [Action.Run].
func Write[In, Out any](id, description string, function func(context.Context, In) (Out, error)) Action {
	action := Action{ID: id, Description: description}

	if function == nil {
		return action
	}

	action.InputSchema, action.err = deriveSchema[In]()
	action.OutputSchema, _ = deriveSchema[Out]()

	action.Run = func(ctx context.Context, call *Call) (*Result, error) {
		var input In
		if err := decodeArguments(call.Arguments, &input); err != nil {
			return nil, err
		}

		output, err := function(ctx, input)
		if err != nil {
			return nil, err
		}

		return jsonResult(output)
	}

	return action
}

// Read is [Write] for a function that changes nothing. Clients call it without asking their user.
func Read[In, Out any](id, description string, function func(context.Context, In) (Out, error)) Action {
	action := Write(id, description, function)
	action.ReadOnly = true

	return action
}

func deriveSchema[T any]() (json.RawMessage, error) {
	// The JSON of these types does not follow from their Go structure.
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[did.DID]():         {Type: "string"},
	}}

	schema, err := jsonschema.For[T](options)
	if err != nil {
		return nil, err
	}

	return json.Marshal(schema)
}

// decodeArguments fills in a function's input. An argument can fit the schema and not the type, as 1e30 fits
// "integer" and no int.
func decodeArguments(arguments map[string]json.RawMessage, input any) error {
	text, err := withoutDuplicateMembers(arguments)
	if err != nil {
		return err
	}

	err = json.Unmarshal(text, input)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		message := fmt.Sprintf("%.60s cannot be the JSON %.60s", mismatch.Field, mismatch.Value)
		return Refuse(http.StatusBadRequest, message)
	}
	if err != nil {
		// The error comes from one of the author's types, so its text may not be meant for callers.
		return &Refusal{Status: http.StatusBadRequest, Message: "an argument is not in the right form", Cause: err}
	}

	return nil
}

// withoutDuplicateMembers returns the arguments as one JSON object, as the validator has seen them. Of two members
// with one name the validator checks only the last, but decoding into a struct would merge both.
func withoutDuplicateMembers(arguments map[string]json.RawMessage) ([]byte, error) {
	values := make(map[string]any, len(arguments))

	for name, text := range arguments {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()

		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		values[name] = value
	}

	return json.Marshal(values)
}

func jsonResult(output any) (*Result, error) {
	body, err := json.Marshal(output)
	if err != nil {
		return nil, fmt.Errorf("encoding the result: %w", err)
	}

	return &Result{
		Body:   bytes.NewReader(body),
		Size:   int64(len(body)),
		Header: http.Header{"Content-Type": {staticpage.JSON}},
	}, nil
}
