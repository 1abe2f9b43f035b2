package openapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/testenv"
)

func load(text string) *openapi.Spec {
	return testenv.Must(openapi.Load(testenv.Must(document.ToJSON([]byte(text)))))
}

// one loads a file whose only operation is POST /a/{id}.
func one(operation string) *openapi.Operation {
	return load(`
openapi: 3.0.3
components:
  parameters: {Page: {name: page, in: query, schema: {type: integer}}, Loop: {$ref: "#/components/parameters/Loop"}}
  schemas:
    Base: {type: object, required: [id, name], properties: {id: {type: integer, readOnly: true}, name: {type: string}}}
    Tree: {properties: {child: {$ref: "#/components/schemas/Tree"}}}
paths:
  /a/{id}:
    post: ` + operation).Operations[0]
}

func jsonBody(schema string) string {
	return `{requestBody: {content: {application/json: {schema: ` + schema + `}}}}`
}

func TestOperationsKeepTheirOrder(t *testing.T) {
	spec := load(`
openapi: 3.1
info: {title: Pets, version: 1.5}
servers: [{url: "https://{zone}.test:{port}/v1", variables: {zone: {default: eu}, port: {default: 8443}}}]
paths:
  /z: {post: {operationId: search, x-effect: Read}, get: {x-effect: write}, head: {}}
  x-note: {get: {}}
  /far: {$ref: "other.yaml#/paths/~1far"}
  /a: {servers: [{url: /two}], delete: {operationId: search}, get: {x-effect: wirte, servers: [{url: /three}]}}
`)
	var got []string
	for _, o := range spec.Operations {
		got = append(got, fmt.Sprint(o.ID, " ", o.Writes, o.Servers))
	}
	want := []string{
		"search false [https://eu.test:8443/v1]", "GET /z true [https://eu.test:8443/v1]", "HEAD /z false [https://eu.test:8443/v1]",
		"DELETE /a true [/two]", "GET /a true [/three]",
	}
	if !slices.Equal(got, want) || spec.Title != "Pets" || spec.Version != "1.5" {
		t.Errorf("got %q of %s %s", got, spec.Title, spec.Version)
	}
	if len(spec.Problems) != 1 || !errors.Is(spec.Problems[0], document.ErrExternalRef) {
		t.Errorf("problems: %v", spec.Problems)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, foreign := range map[string]bool{`{}`: true, `[]`: true, `{"openapi":"https://a.test/api.json"}`: true, `{"swagger":"2.0"}`: false} {
		if _, err := openapi.Load([]byte(text)); err == nil || errors.Is(err, openapi.ErrNotOpenAPI) != foreign {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestInputIsFlat(t *testing.T) {
	const base = `{$ref: "#/components/schemas/Base"}`
	for operation, want := range map[string]string{
		`{}`: "id!",
		`{parameters: [{$ref: "#/components/parameters/Page"}, {name: id, in: query}, {name: X-A, in: header, required: true}]}`: "id! page query.id X-A!",
		`{parameters: [{name: gone, in: path}, {name: c, in: cookie}, {name: far, in: query, schema: {$ref: a.json}}]}`:          "id!",
		`{requestBody: {required: false, content: {application/json: {schema: ` + base + `}}}}`:                                  "id! name",
		`{requestBody: {required: false, content: {image/png: {}}}}`:                                                             "id!",
		`{requestBody: {content: {application/xml: {}, application/x-www-form-urlencoded: {schema: ` + base + `}}}}`:             "id! name!",
		`{parameters: [{name: body, in: query}], requestBody: {content: {text/plain: {}}}}`:                                      "id! query.body body!",

		jsonBody(base): "id! name!",
		jsonBody(`{allOf: [` + base + `, {required: [age], properties: {age: {}}}]}`): "id! name! age!",
		jsonBody(`{anyOf: [` + base + `, {type: "null"}]}`):                           "id! name!",
		jsonBody(`{oneOf: [` + base + `, {type: string}]}`):                           "id! body!",
		jsonBody(`{type: array, items: ` + base + `}`):                                "id! body!",
		jsonBody(`{properties: {id: {type: integer}}}`):                               "id! body!",
		jsonBody(`{$ref: "#/components/schemas/Tree"}`):                               "id! child",
		jsonBody(`{type: object}`):                                                    "id! and others",
		jsonBody(`{properties: {a: {}}, additionalProperties: {type: string}}`):       "id! a and others",
	} {
		o := one(operation)
		input := document.Lenient[struct {
			Properties           document.Object
			Required             []string
			AdditionalProperties json.RawMessage
		}](o.Input)
		var got []string
		for _, m := range input.Properties {
			if slices.Contains(input.Required, m.Name) {
				m.Name += "!"
			}
			got = append(got, m.Name)
		}
		if string(input.AdditionalProperties) != "false" {
			got = append(got, "and others")
		}
		if strings.Join(got, " ") != want || o.Err != nil || strings.Contains(string(o.Input), "$ref") {
			t.Errorf("%s: got %s, %v; want %s", operation, o.Input, o.Err, want)
		}
	}
}

func TestPlacesArePlainOnlyIfTheyTellAll(t *testing.T) {
	for parameter, want := range map[string]bool{
		`name: q, schema: {type: string}`:          true,
		`name: q, schema: {type: array}`:           true,
		`name: q, schema: {type: object}`:          false,
		`name: q, style: pipeDelimited`:            false,
		`name: q, explode: false`:                  false,
		`name: q, content: {application/json: {}}`: false,
		`name: id`: false,
	} {
		places, plain := one(`{parameters: [{in: query, ` + parameter + `}]}`).Places()
		if len(places) != 2 || plain != want {
			t.Errorf("%s: got %v, %v", parameter, places, plain)
		}
	}
}

func TestObjectParameterIsNeverPlain(t *testing.T) {
	const base = `{$ref: "#/components/schemas/Base"}`

	for schema, want := range map[string]bool{
		base:                      false,
		`{allOf: [` + base + `]}`: false,
		`{anyOf: [` + base + `, {type: "null"}]}`:   false,
		`{oneOf: [{type: string}, ` + base + `]}`:   false,
		`{$ref: "#/components/schemas/Tree"}`:       false, // It has properties, and no type.
		`{anyOf: [{type: string}, {type: "null"}]}`: true,

		`{$ref: "#/components/schemas/Base/properties/name"}`: true,
	} {
		places, plain := one(`{parameters: [{in: query, name: q, schema: ` + schema + `}]}`).Places()
		if len(places) != 2 || plain != want {
			t.Errorf("%s: got %v, %v", schema, places, plain)
		}
	}
}

func TestNestedReadOnlyMembersAreOptional(t *testing.T) {
	v := testenv.Must(document.CompileSchema(one(jsonBody(`{type: array, items: {allOf: [{$ref: "#/components/schemas/Base"}, {required: [id]}]}}`)).Input))
	if err := v.Check(arguments(`{"id":"1","body":[{"name":"Rex"}]}`)); err != nil {
		t.Error(err)
	}
	if v.Check(arguments(`{"id":"1","body":[{}]}`)) == nil {
		t.Error("name is no longer required")
	}
}

func TestWhatCannotBeMappedIsNamed(t *testing.T) {
	for operation, want := range map[string]string{
		jsonBody(`{$ref: "https://a.test/pet.json"}`):                          "never fetched",
		jsonBody(`{properties: {a: {$ref: "file:///pet.json"}}}`):              "never fetched",
		jsonBody(`{$ref: "#/components/schemas/None"}`):                        "points to nothing",
		`{parameters: [{$ref: "#/components/parameters/Loop"}]}`:               "circle",
		`{parameters: [{name: c, in: cookie, required: true}]}`:                "cookie",
		`{requestBody: {content: {multipart/form-data: {}}}}`:                  "multipart/form-data",
		`{parameters: [{name: id, in: path, style: deepObject}]}`:              "deepObject",
		`{parameters: [` + strings.Repeat("{name: a}, ", 1001) + `{name: b}]}`: "more than 1000",
	} {
		if err := one(operation).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %s", operation, err, want)
		}
	}
	for _, path := range []string{"/a/../b", "/a/%2e%2e/b", "/a/{", "/a/{}", "/a?b={c}"} {
		if openapi.NewOperation("GET", path, "", nil).Err == nil {
			t.Errorf("%s was mapped", path)
		}
	}
}

// large has operations whose schemas all refer to each other.
func large(operations int) []byte {
	var paths, schemas []string
	for i := range operations {
		members := []string{`"id":{"type":"integer","readOnly":true}`}
		for j := range 12 {
			members = append(members, fmt.Sprintf(`"text%d":{"type":"string","description":"What this member of the thing is for."}`, j))
		}
		for j := 1; j <= 3; j++ {
			members = append(members, fmt.Sprintf(`"link%d":{"$ref":"#/components/schemas/S%d"}`, j, (i*7+j)%operations))
		}
		schemas = append(schemas, fmt.Sprintf(`"S%d":{"type":"object","required":["id"],"properties":{%s}}`, i, strings.Join(members, ",")))
		paths = append(paths, fmt.Sprintf(`"/t%d/{id}":{"put":{"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/S%[1]d"}}}}}}`, i))
	}
	return fmt.Appendf(nil, `{"openapi":"3.1.0","paths":{%s},"components":{"schemas":{%s}}}`, strings.Join(paths, ","), strings.Join(schemas, ","))
}

func TestLargeFileLoadsWhole(t *testing.T) {
	spec, size := testenv.Must(openapi.Load(large(600))), 0
	for _, o := range spec.Operations {
		size += len(o.Input)
		if o.Err != nil {
			t.Fatalf("%s: %v", o.ID, o.Err)
		}
	}
	if len(spec.Operations) != 600 || size > 4*document.MaxSize {
		t.Errorf("%d operations with %d bytes of schemas", len(spec.Operations), size)
	}
}

func TestReferencesCannotMultiplyAFile(t *testing.T) {
	var paths strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&paths, `"/%d":{"$ref":"#/x-big"},`, i)
	}
	spec := load(fmt.Sprintf(`{"openapi":"3.1.0","paths":{%s"/ok":{"get":{}}},"x-big":{"get":{"summary":%q}}}`, &paths, strings.Repeat("a", 1<<20)))
	if n := len(spec.Operations); n > 40 || spec.Operations[n-1].ID != "GET /ok" || !errors.Is(spec.Problems[0], document.ErrLimit) {
		t.Errorf("%d operations, and %v", n, spec.Problems[0])
	}
}

func TestSharedSchemaCannotMultiplyAFile(t *testing.T) {
	for _, operation := range []string{jsonBody(`{$ref: "#/x-big"}`), `{parameters: [{name: a, required: true, schema: {$ref: "#/x-big"}}]}`} {
		text := fmt.Appendf(nil, "openapi: 3.1.0\nx-big: {description: %s}\npaths:\n", strings.Repeat("a", 50_000))
		for i := range 400 {
			text = fmt.Appendf(text, "  /%d: {put: %s}\n", i, operation)
		}
		all := load(string(text) + "  /ok: {get: {}}").Operations
		if all[0].Err != nil || !errors.Is(all[399].Err, document.ErrLimit) || all[400].Err != nil {
			t.Errorf("%s: got %v, %v and %v", operation, all[0].Err, all[399].Err, all[400].Err)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	text := large(600)
	for b.Loop() {
		runtime.KeepAlive(testenv.Must(openapi.Load(text)))
	}
}
