package client

import (
	"fmt"

	"github.com/didwba/didwba/internal/document"
)

// schemaBudget bounds the schema text that one discovery compiles, which takes about a second.
const schemaBudget = 2 << 20

// CheckSchema returns an error if a part of the action's input schema does not compile, such as
// a pattern with a look-ahead. The action can still be called. Its arguments are then checked
// against the other parts, and the rest is left to the site.
func (a *Action) CheckSchema() error {
	if _, err := document.CompileSchema(a.InputSchema); err != nil {
		unchecked := fmt.Errorf("the arguments of %.100q cannot be checked in full here: %w", a.ID, err)
		return WithCode(ProblemSchema, unchecked)
	}

	return nil
}

// checkSchemas reports each callable action whose input schema does not compile. It runs after
// the protocols, so that its problems crowd out none of theirs.
func (d *discovery) checkSchemas(agents []Agent) {
	// Protocols often describe an action with the same schema, which is then compiled once.
	sound := map[string]bool{}
	budget := schemaBudget

	for i := range agents {
		agent := &agents[i]

		for _, action := range agent.allActions() {
			if action.Unavailable != "" || sound[string(action.InputSchema)] {
				continue
			}

			budget -= len(action.InputSchema)
			if budget < 0 {
				cut := fmt.Errorf("the schemas from %.100q on were not compiled; a call compiles its own", action.ID)
				d.report(newProblem(agent.Protocol, agent.URL, "", WithCode(ProblemLimit, cut)))
				return
			}

			if err := action.CheckSchema(); err != nil {
				d.report(newProblem(agent.Protocol, agent.URL, action.ID, err))
				continue
			}
			sound[string(action.InputSchema)] = true
		}
	}
}
