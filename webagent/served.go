package webagent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/webagent/internal/description"
)

// noArguments is the input schema of an action that states none.
const noArguments = `{"type":"object","additionalProperties":false}`

// A servedAction is an action that has been checked, and is ready to run.
type servedAction struct {
	Action
	validator *document.Validator
	// query is nil unless the action can also be called with GET.
	query *queryArguments
}

// newServedAction checks an action, and compiles its schema. If earlier is not nil and has the same schema, its
// validator is used again, which keeps the reload of a large agent short.
func newServedAction(action Action, config Config, earlier *servedAction) (*servedAction, error) {
	if action.InputSchema == nil && action.err != nil {
		return nil, fmt.Errorf("no schema can be derived from its input: %w", action.err)
	}

	if action.InputSchema == nil {
		action.InputSchema = json.RawMessage(noArguments)
	}

	if err := action.check(config.Levels); err != nil {
		return nil, err
	}

	served := &servedAction{Action: action}

	// AWAS clients believe that an action only reads if its method is GET. With Routes, they use those instead.
	if action.ReadOnly && config.Routes == nil {
		served.query = queryArgumentsOf(action.InputSchema)
	}

	if earlier != nil && bytes.Equal(earlier.InputSchema, action.InputSchema) {
		served.validator = earlier.validator
		return served, nil
	}

	validator, err := compileInputSchema(action.InputSchema)
	if err != nil {
		return nil, err
	}
	served.validator = validator

	return served, nil
}

func (a Action) check(levels []string) error {
	switch {
	case a.ID == "" || a.ID == "." || a.ID == "..":
		return errors.New("it needs an id that can end a URL's path")
	case a.Run == nil:
		return errors.New("it has no function to run")
	case a.Access < AdmittedCallers || a.Access > CheckedByAction:
		return errors.New("its Access is not one of the constants")
	case a.Level != "" && a.Access == Anyone:
		return errors.New("it has a Level, and yet anyone may call it")
	case a.Level != "" && !slices.Contains(levels, a.Level):
		return fmt.Errorf("its level %q is not among the agent's Levels", a.Level)
	case a.OutputSchema != nil && !json.Valid(a.OutputSchema):
		return errors.New("its output schema is not JSON")
	default:
		return nil
	}
}

func compileInputSchema(schema json.RawMessage) (*document.Validator, error) {
	if document.Lenient[struct{ Type string }](schema).Type != "object" {
		return nil, errors.New(`its input must be a struct or a map, or have a JSON schema with "type": "object"`)
	}

	validator, err := document.CompileSchema(schema)
	if err != nil {
		return nil, fmt.Errorf("its arguments cannot be checked: %w", err)
	}

	return validator, nil
}

func (s *servedAction) described() description.Action {
	described := description.Action{
		ID:           s.ID,
		Description:  s.Description,
		ReadOnly:     s.ReadOnly,
		InputSchema:  s.InputSchema,
		OutputSchema: s.OutputSchema,
		Level:        s.Level,
		Hidden:       s.Hidden,
	}

	if s.query != nil {
		described.Query = s.query.parameters
	}

	return described
}
