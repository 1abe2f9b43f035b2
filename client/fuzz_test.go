package client_test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// canned is a site that dials nothing. It has one text for /second, one for all
// other GETs, and one for the other methods.
type canned struct{ first, second, answer string }

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	text, header := c.first, http.Header{}
	if r.Method != http.MethodGet {
		text = c.answer
	} else if r.URL.Path == "/second" {
		text = c.second
	}
	if strings.HasPrefix(text, "data:") {
		header.Set("Content-Type", "text/event-stream")
	}
	return &http.Response{StatusCode: http.StatusOK, Request: r, Header: header, Body: io.NopCloser(strings.NewReader(text))}, r.Context().Err()
}

func FuzzANP(f *testing.F) {
	const description = `{"protocolType":"ANP","type":"AgentDescription","name":"n","interfaces":[{"type":"StructuredInterface","protocol":"YAML","url":"/second"}]}`
	fuzzProtocol(f, anp.Protocol{},
		canned{description, "openapi: 3.0.0\npaths:\n  /a/{n}:\n    post:\n      operationId: a\n      parameters: [{name: n, in: path, style: matrix, schema: {$ref: '#/components/schemas/N'}}]\n" +
			"      requestBody: {content: {application/json: {schema: {properties: {text: {type: string}}}}}}\ncomponents: {schemas: {N: {type: array}}}", `data: {"content":"x"}` + "\n\n"},
		canned{description, `{"openrpc":"1.3.2","servers":[{"url":"/rpc"}],"methods":[{"name":"m","params":[{"name":"text","schema":{"type":"string"}}]}]}`, `{"jsonrpc":"2.0","result":1}`},
		canned{`{"@type":"CollectionPage","items":[{"@id":"/second"}],"next":"/third"}`, strings.ReplaceAll(description, `"url":"/second"`, `"content":{"openrpc":"1","methods":[{"name":"m"}]}`), ""})
}

func FuzzA2A(f *testing.F) {
	fuzzProtocol(f, a2a.Protocol{},
		canned{`{"name":"n","url":"https://site.test/a2a","protocolVersion":"0.3.0","capabilities":{"streaming":true},"skills":[{"id":"s"}],"signatures":[{"protected":"e30","signature":"AA"}]}`, "",
			`data: {"jsonrpc":"2.0","id":1,"result":{"kind":"artifact-update","taskId":"t","append":true,"artifact":{"artifactId":"a","parts":[{"kind":"file","file":{"bytes":"AA=="}}]}}}` + "\n\n"},
		canned{`{"name":"n","supportedInterfaces":[{"url":"https://site.test/a2a","protocolBinding":"HTTP+JSON","protocolVersion":"1.0"}],"capabilities":{},"skills":[{"id":"s"}]}`, "",
			`{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"parts":[{"text":"x"},{"data":{}}]}]}}`})
}

func FuzzAgentJSON(f *testing.F) {
	fuzzProtocol(f, agentjson.Protocol{},
		canned{`{"name":"n","message_endpoint":"https://site.test/inbox","actions":[{"name":"a","parameters":{"type":"object","properties":{"text":{"type":"string"}}}}]}`, "",
			`{"id":"m","status":"responded","response":{"body":"x","data":{}}}`})
}

func FuzzAWAS(f *testing.F) {
	fuzzProtocol(f, awas.Protocol{},
		canned{first: `{"baseUrl":"/v1","actions":[{"id":"a","method":"GET","url":"/{x}/:y","params":[{"name":"y","enum":[1],"validation":{"min":"2"}}]}]}`},
		canned{first: `<form data-ai-action="a" action="/a"><select name="s" multiple><option>x</select><input type="number" name="n" min="1" data-awas-param-k="v">`})
}

func FuzzNative(f *testing.F) {
	fuzzProtocol(f, native.Protocol{},
		canned{`{"protocol":"agent-resource-web","protocol_version":"0.1","endpoints":{"capabilities":"/second","actions":"/a","commits":"/c"}}`,
			`{"actions":[{"name":"a","risk":"low","available":true,"input_schema":{"type":"object","properties":{"n":{"type":"integer"}}}}]}`,
			`{"preview_id":"p","action":"a","arguments":{},"digest":"d","effect":{},"receipt_id":"r","status":"committed","preview_digest":"d"}`})
}

// fuzzProtocol discovers a site and calls its actions. Whatever the site says, what
// was found must be printable as JSON, and nothing may panic.
func fuzzProtocol(f *testing.F, protocol client.Protocol, seeds ...canned) {
	discover := func(ctx context.Context, site canned) *client.Site {
		c := testenv.Must(client.New(client.Config{HTTP: &http.Client{Transport: site}, Protocols: []client.Protocol{protocol}, Resolver: verifiertest.Agents{}}))
		found, _ := c.Discover(ctx, testenv.Must(client.ParseTarget("https://site.test"))) // problems are results too
		return found
	}
	for _, seed := range seeds {
		if found := discover(f.Context(), seed); len(found.Agents) == 0 || len(found.Agents[0].Actions) == 0 {
			f.Fatalf("a seed has no action: %+v", found)
		}
		f.Add(seed.first, seed.second, seed.answer)
	}
	f.Fuzz(func(t *testing.T, first, second, answer string) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond) // a site can ask for a wait
		defer cancel()
		found := discover(ctx, canned{first, second, answer})
		var results []*client.Result
		for _, agent := range found.Agents {
			for _, action := range agent.Actions {
				arguments := client.Arguments{}
				for _, p := range action.Parameters() {
					typed, _ := action.ParseArguments([]string{p.Name + "=1"}) // a refusal leaves it out
					maps.Copy(arguments, typed)
				}
				result, _ := action.Call(ctx, client.Call{Arguments: arguments, Approve: func(context.Context, client.Consent) error { return nil }})
				results = append(results, result)
			}
		}
		if _, err := json.Marshal([]any{found, results}); err != nil {
			t.Fatal(err)
		}
	})
}
