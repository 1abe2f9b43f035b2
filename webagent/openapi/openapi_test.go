package openapi

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/webagent"
)

func TestAnOperationWhoseSchemaDoesNotCompileIsLeftOutAndNamed(t *testing.T) {
	service := load(`openapi: 3.1.0
paths:
  /a: {get: {operationId: good}}
  /b: {get: {operationId: odd, parameters: [{name: q, in: query, schema: {type: string, pattern: "(?=a)"}}]}}
`)

	if actions := service.Actions(nil); len(actions) != 1 || actions[0].ID != "good" {
		t.Errorf("got %+v", actions)
	}

	checkWords(t, []byte(strings.Join(service.Skipped, "\n")), []string{"odd: ", `"q"`, "does not compile"}, nil)
}

func TestADeadUpstreamIsNotNamedToTheCaller(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer upstream.Close()

	file := []byte("openapi: 3.1.0\npaths: {/a: {get: {}}}")
	service := testenv.Must(Load(Config{File: file, Origin: origin, Upstream: upstream.URL}))

	_, err := service.Actions(nil)[0].Run(t.Context(), &webagent.Call{})

	refusal, ok := errors.AsType[*webagent.Refusal](err)
	if !ok || refusal.Status != http.StatusBadGateway || refusal.Cause == nil || strings.Contains(refusal.Message, "127.") {
		t.Errorf("got %#v", err)
	}
}
