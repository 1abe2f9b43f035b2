package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"pgregory.net/rapid"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/testenv"
	_ "github.com/didwba/didwba/internal/testenv/seeded"
)

var server = &url.URL{Scheme: "https", Host: "api.test", Path: "/v1/"}

func arguments(text string) map[string]json.RawMessage {
	return document.Lenient[map[string]json.RawMessage]([]byte(text))
}

// sent returns the target and body of a request, or its error.
func sent(t *testing.T, o *openapi.Operation, text string) string {
	req, err := o.Request(t.Context(), server, arguments(text))
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s", req.URL.RequestURI(), testenv.Must(io.ReadAll(req.Body))))
}

func TestStyles(t *testing.T) {
	for parameter, want := range map[string][2]string{ // for a list, and for an object
		"in: path":                                 {"a%2Cb,2", "R,1,G,x%26y"},
		"in: path, explode: true":                  {"a%2Cb,2", "R=1,G=x%26y"},
		"in: path, style: label":                   {".a%2Cb,2", ".R,1,G,x%26y"},
		"in: path, style: label, explode: true":    {".a%2Cb.2", ".R=1.G=x%26y"},
		"in: path, style: matrix":                  {";id=a%2Cb,2", ";id=R,1,G,x%26y"},
		"in: path, style: matrix, explode: true":   {";id=a%2Cb;id=2", ";R=1;G=x%26y"},
		"in: query":                                {"p?id=a%2Cb&id=2", "p?R=1&G=x%26y"},
		"in: query, explode: false":                {"p?id=a%2Cb,2", "p?id=R,1,G,x%26y"},
		"in: query, style: spaceDelimited":         {"p?id=a%2Cb%202", "p?id=R%201%20G%20x%26y"},
		"in: query, style: pipeDelimited":          {"p?id=a%2Cb%7C2", "p?id=R%7C1%7CG%7Cx%26y"},
		"in: query, style: deepObject":             {"p?id%5B0%5D=a%2Cb&id%5B1%5D=2", "p?id%5BR%5D=1&id%5BG%5D=x%26y"},
		"in: query, content: {application/json: }": {"p?id=%5B%22a%2Cb%22%2C2%5D", "p?id=%7B%22R%22%3A1%2C%22G%22%3A%22x%26y%22%7D"},
	} {
		form := `{"id":%s}`
		if strings.Contains(parameter, "query") {
			form = `{"id":"p","query.id":%s}`
		}
		for i, value := range []string{`["a,b", 2]`, `{"R":1,"G":"x&y"}`} {
			if got := sent(t, one(`{parameters: [{name: id, `+parameter+`}]}`), fmt.Sprintf(form, value)); got != "/v1/a/"+want[i] {
				t.Errorf("%s: got %s, want %s", parameter, got, want[i])
			}
		}
	}
}

func TestBodies(t *testing.T) {
	for _, c := range []struct{ operation, arguments, want string }{
		{jsonBody(`{}`), `{"id":1,"n":12345678901234567890,"a":null}`, `/v1/a/1 {"a":null,"n":12345678901234567890}`},
		{jsonBody(`{}`), `{"id":1}`, `/v1/a/1 {}`},
		{jsonBody(`{type: array}`), `{"id":1,"body":[1]}`, `/v1/a/1 [1]`},
		{`{requestBody: {required: false, content: {"*/*": {}}}}`, `{"id":1}`, `/v1/a/1`},
		{`{requestBody: {content: {text/plain: {}}}}`, `{"id":1,"body":"a\"b"}`, `/v1/a/1 a"b`},
		{
			`{requestBody: {content: {application/x-www-form-urlencoded: {encoding: {m: {style: deepObject}}}}}}`,
			`{"id":1,"a":["x&b=1",2],"m":{"k":"v"},"o":{"a":1},"z":null}`, `/v1/a/1 a=x%26b%3D1&a=2&m%5Bk%5D=v&o=%7B%22a%22%3A1%7D`,
		},
	} {
		if got := sent(t, one(c.operation), c.arguments); got != c.want {
			t.Errorf("%s: got %s, want %s", c.operation, got, c.want)
		}
	}
	if got := sent(t, openapi.NewOperation("get", "/a%253A/é/{id}?v=2", "", nil), `{"id":"x","q":"a b"}`); got != "/v1/a%253A/%C3%A9/x?v=2&q=a%20b" {
		t.Error(got)
	}
}

func TestValuesStayData(t *testing.T) {
	o := load(`
openapi: 3.0.0
paths:
  /pets/{id}: {get: {parameters: [{name: X-Note, in: header}, {name: filter, in: query}, {name: owner, in: query}]}}
  /pets/mine: {get: {}}
  /pets/{id}:export: {get: {}}
  /pets/{id}/secrets: {get: {}}
  /pets/other: {post: {}}
  /{kind}/7: {get: {}}
`).Operations[0]
	for _, refused := range []string{
		`{}`, `{"id":null}`, `{"id":""}`, `{"id":[]}`, `{"id":"/"}`, `{"id":"."}`, `{"id":".."}`, `{"id":"a/../b"}`, `{"id":"..\\a"}`, `{"id":"..;x"}`,
		`{"id":"%2e%2e"}`, `{"id":[".."]}`, `{"id":"mine"}`, `{"id":"1:export"}`, `{"id":"1/secrets"}`,
		`{"id":1,"X-Note":"a\r\nX-Didwba-Did: b"}`, `{"id":1,"filter":{"owner":"b"}}`,
	} {
		if got := sent(t, o, refused); !strings.HasPrefix(got, "error: ") {
			t.Errorf("%s was sent as %s", refused, got)
		}
	}
	for id, want := range map[string]string{`"other"`: "other", `7`: "7", `"a/b?c#d\n<e>"`: "a%2Fb%3Fc%23d%0A%3Ce%3E", `"a..b"`: "a..b"} {
		if got := sent(t, o, `{"id":`+id+`}`); got != "/v1/pets/"+want {
			t.Errorf("%s: %s", id, got)
		}
	}
}

func TestReservedHeadersAreNoArguments(t *testing.T) {
	for _, name := range []string{"Host", "authorization", "Cookie", "Signature-Input", "X-Didwba-Did", "X_Didwba_Did", "X-Forwarded-For", "X-HTTP-Method-Override", "Content-Length", "a b"} {
		o := one(`{parameters: [{in: header, required: true, name: ` + name + `}]}`)
		req := testenv.Must(o.Request(t.Context(), server, arguments(`{"id":1,"`+name+`":"x"}`)))
		if req.Header.Get(name) != "" || strings.Contains(string(o.Input), name) || len(o.Notes) != 1 {
			t.Errorf("%s: headers %v, notes %q", name, req.Header, o.Notes)
		}
	}
}

// The reference validator knows each value by an enum, so it must decode exactly that value.
func TestAnotherImplementationReadsTheSameValues(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		value := document.Quote("v" + rapid.StringOfN(rapid.RuneFrom([]rune(`a /?#&=+%;"<é天`)), 0, 8, -1).Draw(r, "value") + "v")
		text := strings.ReplaceAll(`{"openapi":"3.0.3","info":{"title":"t","version":"1"},"servers":[{"url":"https://api.test/v1"}],"paths":{"/a/{n}":{"post":{
			"parameters":[{"name":"n","in":"path","required":true,"style":"matrix","schema":{"type":"array","items":{"type":"integer"},"minItems":2}},
			{"name":"q","in":"query","required":true,"schema":ONLY}, {"name":"X-H","in":"header","required":true,"schema":ONLY},
			{"name":"list","in":"query","required":true,"style":"pipeDelimited","explode":false,"schema":{"type":"array","items":ONLY,"minItems":2}},
			{"name":"deep","in":"query","required":true,"style":"deepObject","explode":true,"schema":{"type":"object","required":["k"],"properties":{"k":ONLY}}}],
			"requestBody":{"required":true,"content":{"MEDIA":{"schema":{"type":"object","required":["b"],"properties":{"b":ONLY}}}}},
			"responses":{"200":{"description":"ok"}}}}}}`, "ONLY", fmt.Sprintf(`{"type":"string","enum":[%s]}`, value))
		text = strings.Replace(text, "MEDIA", rapid.SampledFrom([]string{"application/json", "application/x-www-form-urlencoded"}).Draw(r, "media"), 1)
		o, given := load(text).Operations[0], arguments(fmt.Sprintf(`{"n":[1,2],"q":%s,"X-H":%[1]s,"list":[%[1]s,%[1]s],"deep":{"k":%[1]s},"b":%[1]s}`, value))
		testenv.Check(testenv.Must(document.CompileSchema(o.Input)).Check(given))
		req := testenv.Must(o.Request(t.Context(), server, given))

		check := &openapi3filter.RequestValidationInput{Request: req}
		var err error
		check.Route, check.PathParams, err = testenv.Must(legacy.NewRouter(testenv.Must(openapi3.NewLoader().LoadFromData([]byte(text))))).FindRoute(req)
		if err == nil {
			err = openapi3filter.ValidateRequest(t.Context(), check)
		}
		if err != nil || req.Method != http.MethodPost {
			r.Fatalf("%s %s: %v", req.Method, req.URL, err)
		}
	})
}
