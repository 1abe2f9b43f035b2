package webagent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/webagent/internal/description"
	"github.com/didwba/didwba/webagent/internal/uncheckable"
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

// newServedAction checks an action. Its schema is still to be compiled.
func newServedAction(action Action, config Config) (*servedAction, error) {
	if action.InputSchema == nil && action.err != nil {
		return nil, fmt.Errorf("no schema can be derived from its input: %w", action.err)
	}

	if action.InputSchema == nil {
		action.InputSchema = json.RawMessage(noArguments)
	}

	if err := action.check(config); err != nil {
		return nil, err
	}

	served := &servedAction{Action: action}

	// AWAS clients believe that an action only reads if its method is GET. With Routes, they use those instead.
	if action.ReadOnly && config.Routes == nil {
		served.query = queryArgumentsOf(action.InputSchema)
	}

	return served, nil
}

// check returns the first mistake in an action's fields.
func (a Action) check(config Config) error {
	// Clients remove a dot segment from a URL. That matters only if they have no other route to the action.
	isUnreachable := (a.ID == "." || a.ID == "..") && config.Routes == nil

	switch {
	case a.ID == "" || isUnreachable:
		return errors.New("it needs an id that can end a URL's path")
	case a.Run == nil:
		return errors.New("it has no function to run")
	case a.Access < AdmittedCallers || a.Access > CheckedByAction:
		return errors.New("its Access is not one of the constants")
	case a.Level != "" && a.Access == Anyone:
		return errors.New("it has a Level, and yet anyone may call it")
	case a.Level != "" && !slices.Contains(config.Levels, a.Level):
		return fmt.Errorf("its level %q is not among the agent's Levels", a.Level)
	case a.OutputSchema != nil && !json.Valid(a.OutputSchema):
		return errors.New("its output schema is not JSON")
	default:
		return nil
	}
}

// compileSchema sets the action's validator. earlier is the action of the same id in the agent that is being replaced,
// or nil. Its validator is used again if it fits, which keeps the reload of a large agent short.
func (s *servedAction) compileSchema(earlier *servedAction, log *slog.Logger) error {
	isUnchanged := earlier != nil &&
		bytes.Equal(earlier.InputSchema, s.InputSchema) &&
		earlier.AllowPartialCheck == s.AllowPartialCheck
	if isUnchanged {
		s.validator = earlier.validator
		return nil
	}

	if document.Lenient[struct{ Type string }](s.InputSchema).Type != "object" {
		return errors.New(`its input must be a struct or a map, or have a JSON schema with "type": "object"`)
	}

	// Even with an error, the validator checks the parts that did compile.
	validator, err := document.CompileSchema(s.InputSchema)
	s.validator = validator

	if err == nil {
		return nil
	}
	if !s.AllowPartialCheck {
		return fmt.Errorf("its arguments cannot be checked: %w", err)
	}

	for _, part := range uncheckable.Parts(s.InputSchema) {
		log.Warn("didwba: part of an action's arguments cannot be checked here", "action", s.ID, "cause", part)
	}

	return nil
}

// described returns what descriptions say of the action.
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
