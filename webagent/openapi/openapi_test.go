package openapi

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/internal/description"
)

func TestAnOperationWhoseSchemaDoesNotCompileIsServedAndNamed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.RawQuery)
	}))
	defer upstream.Close()

	service := testenv.Must(Load(Config{Origin: origin, Upstream: upstream.URL, File: []byte(`openapi: 3.1.0
paths:
  /a: {get: {operationId: good}}
  /b:
    get:
      operationId: odd
      parameters:
        - {name: q, in: query, schema: {type: string, pattern: "(?=a)"}}
        - {name: limit, in: query, required: true, schema: {type: integer, maximum: 5}}
        - {name: r, in: query, schema: {type: string, pattern: "(?!a)"}}
`)}))

	actions := service.Actions(nil)
	for i := range actions {
		actions[i].Access = webagent.Anyone
	}

	var log bytes.Buffer
	config := service.AgentConfig()
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	agent := testenv.Must(webagent.New(config, actions...))

	for arguments, want := range map[string]string{
		`{"q":"b","limit":5}`:   "q=b",
		`{"q":"b","limit":6}`:   "maximum",
		`{"q":"b"}`:             "required",
		`{"limit":5,"other":1}`: "there is no argument",
	} {
		answer := httptest.NewRecorder()
		agent.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, description.ActionsPrefix+"odd", strings.NewReader(arguments)))
		checkWords(t, answer.Body.Bytes(), []string{want}, nil)
	}

	static := service.Describe(nil)
	unchecked := []byte(strings.Join(static.Unchecked, "\n"))
	checkWords(t, unchecked, []string{"odd: ", `"q"`, `"r"`, "does not compile"}, []string{"good", "limit"})
	checkWords(t, log.Bytes(), []string{"action=odd", `\"q\"`, `\"r\"`}, []string{"good", "limit"})
	checkWords(t, static.Files["/llms.txt"], []string{`"odd"`}, nil)

	actions[1].AllowPartialCheck = false
	if _, err := agent.Reconfigured(config, actions...); err == nil {
		t.Error("a strict action took over a validator that checks only a part")
	}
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
