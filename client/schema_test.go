package client_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/testenv"
)

func TestSchemaThatDoesNotCompileIsAProblem(t *testing.T) {
	c, target := serve(t, files(map[string]string{
		"/.well-known/agent-descriptions": describedBy("/api"),
		"/find":                           "found",
		"/api": `{"openapi": "3.1.0", "paths": {"/find": {"get": {"operationId": "find", "parameters": [
			{"name": "code", "in": "query", "schema": {"type": "string", "pattern": "^(?!x)"}},
			{"name": "count", "in": "query", "schema": {"type": "integer"}}]}}}}`,
	}))

	site := testenv.Must(c.Discover(t.Context(), target))
	if len(site.Problems) != 1 {
		t.Fatalf("the problems are %v", site.Problems)
	}

	problem := site.Problems[0]
	action := site.Agents[0].Actions[0]
	if problem.Code != client.ProblemSchema || problem.Action != "find" || action.CheckSchema() == nil {
		t.Errorf("got %+v, and the action says %v", problem, action.CheckSchema())
	}
	if !strings.Contains(problem.Message, "cannot be checked") || !strings.Contains(problem.Message, `"code"`) {
		t.Errorf("the message is %q", problem.Message)
	}

	_, err := action.Call(t.Context(), client.Call{Arguments: client.Arguments{"code": []byte(`"x"`)}})
	if err != nil {
		t.Errorf("the part that cannot be checked: %v", err)
	}

	_, err = action.Call(t.Context(), client.Call{Arguments: client.Arguments{"count": []byte(`"x"`)}})
	if !errors.Is(err, client.ErrArguments) {
		t.Errorf("the part that can be checked: %v", err)
	}
}

// BenchmarkDiscoverLargeAPI reads 500 operations, each with eight parameters and a schema of its own.
func BenchmarkDiscoverLargeAPI(b *testing.B) {
	var paths []string
	for operation := range 500 {
		var parameters []string
		for parameter := range 8 {
			parameters = append(parameters, fmt.Sprintf(`{"name": "p%d", "in": "query", "description": "Value %d.%d",
				"schema": {"type": "string", "maxLength": 40}}`, parameter, operation, parameter))
		}

		paths = append(paths, fmt.Sprintf(`"/op%d": {"get": {"operationId": "op%[1]d", "parameters": [%s]}}`,
			operation, strings.Join(parameters, ",")))
	}

	c, target := serve(b, files(map[string]string{
		"/.well-known/agent-descriptions": describedBy("/api"),
		"/api":                            `{"openapi": "3.1.0", "paths": {` + strings.Join(paths, ",") + `}}`,
	}))

	b.Run("with the schema check", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(c.Discover(b.Context(), target))
		}
	})
	b.Run("without", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(c.DiscoverWithoutSchemaCheck(b.Context(), target))
		}
	})
}
