package webagent

import (
	"encoding/json"
	"net/http"
)

// respondToPlainCall is the endpoint of one action, which clients of ANP and AWAS call. It takes the arguments as a
// JSON object, and answers with the action's result, unwrapped.
func (e *exchange) respondToPlainCall(actionID string) response {
	action := e.agent.actions[actionID]

	var arguments map[string]json.RawMessage
	var failed *failure

	switch {
	case e.request.Method == http.MethodPost:
		failed = e.readJSON(&arguments)
	case e.request.Method == http.MethodGet && action != nil && action.query != nil:
		arguments, failed = action.query.read(e.request.URL.RawQuery)
	default:
		return wrongMethod(http.MethodPost)
	}
	if failed != nil {
		return plainFailure(failed)
	}

	if action == nil {
		return plainFailure(&failure{status: http.StatusNotFound, message: "there is no such action"})
	}

	answer, failed := e.run(action, arguments)
	if failed == nil {
		return unwrapped(answer)
	}

	if failed.relayed != nil {
		return unwrapped(failed.relayed).withRetryAfter(failed)
	}

	return plainFailure(failed)
}

// unwrapped returns an answer as it is. If it has no Content-Type, the nil value keeps net/http from guessing one.
func unwrapped(answer *answer) response {
	header := http.Header{"Content-Type": answer.header["Content-Type"]}

	return response{status: answer.status, header: header, body: answer.body}
}
