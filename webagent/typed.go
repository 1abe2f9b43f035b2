package webagent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/internal/staticpage"
)

// Write makes an action from a function. Clients ask their user before they call it.
//
// In is a struct or a map, and its members are the arguments, named as [encoding/json] names them. A field is required
// unless its tag says omitempty or omitzero, and a jsonschema tag is its description. Any other argument is refused.
// A type with text methods, such as a UUID, is a string.
//
// Replace the action's InputSchema to state a range or a choice, and for a field whose JSON does not follow from its
// type: one with JSON methods of its own, or the option "string". If no schema can be derived from Out, the result
// goes undescribed. If none can be derived from In, as for a recursive type, [New] fails unless InputSchema is set.
// That schema should then allow no additional properties, since encoding/json matches names in any case.
//
// The function's errors are treated as those of [Action.Run].
func Write[In, Out any](id, description string, function func(context.Context, In) (Out, error)) Action {
	action := Action{ID: id, Description: description}

	if function == nil {
		return action
	}

	inputSchema, err := deriveSchema[In]()
	action.InputSchema = schemaText(inputSchema)
	action.err = err

	outputSchema, _ := deriveSchema[Out]()
	action.OutputSchema = schemaText(outputSchema)

	action.Run = func(ctx context.Context, call *Call) (*Result, error) {
		var input In
		if err := decodeArguments(call.Arguments, inputSchema, &input); err != nil {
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

// Read is [Write] for a function that changes nothing. Clients call it without asking their user. Those of AWAS still
// ask, unless every argument is a string, a number or a boolean.
func Read[In, Out any](id, description string, function func(context.Context, In) (Out, error)) Action {
	action := Write(id, description, function)
	action.ReadOnly = true

	return action
}

// jsonResult encodes a function's output. It leaves <, > and & unescaped, as the agent's own messages do.
func jsonResult(output any) (*Result, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)

	if err := encoder.Encode(output); err != nil {
		return nil, fmt.Errorf("encoding the result: %w", err)
	}

	text := bytes.TrimSpace(body.Bytes())

	return &Result{
		Body:   bytes.NewReader(text),
		Size:   int64(len(text)),
		Header: http.Header{"Content-Type": {staticpage.JSON}},
	}, nil
}
