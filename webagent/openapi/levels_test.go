package openapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/internal/description"
)

func TestWhoIsShownAnOperation(t *testing.T) {
	const adminRoute = "{path: /admin, level: admin}"
	typed := func(schema string) string { return "parameters: [{name: p, in: path, schema: " + schema + "}]" }

	for _, test := range []struct{ operation, members, routes, want string }{
		{"get /parcels", "", adminRoute, "public"},
		{"get /admin", "", adminRoute, "admin"},
		{"get /ADMIN/users/{p}", "", adminRoute, "admin"},
		{"get /%61dmin/x", "", adminRoute, "admin"},
		{"get /admins", "", adminRoute, "public"},
		{"get /admin/docs", "", adminRoute + ", {path: /admin/docs, open: true}", "public"},
		{"get /café/x", "", "{path: /café, level: partner}", "partner"},
		{"get /x", "", "{path: /, level: partner}", "partner"},
		{"get /x", "servers: [{url: /admin}]", adminRoute, "admin"},

		{"get /parcels/{p}", "", "{path: /parcels, methods: DELETE, level: admin}", "public"},
		{"delete /parcels/{p}", "", "{path: /parcels, methods: DELETE, level: admin}", "admin"},
		{"head /parcels", "", "{path: /parcels, methods: GET, level: admin}", "admin"},

		{"get /{p}/x", "", adminRoute, "member"},
		{"get /{p}/x", "servers: [{url: /v1}]", "{path: /v1/admin, level: admin}", "member"},
		{"get /{p}/x", "", "{path: /admin/y, level: admin}", "public"},
		{"get /{p}/x", typed("{type: integer}"), adminRoute, "public"},
		{"get /{p}/x", typed("{type: string, pattern: '^t-'}"), adminRoute, "public"},
		{"get /{p}/x", typed("{enum: [shop, blog]}"), adminRoute, "public"},
		{"get /{p}/x", typed("{enum: [shop, admin]}"), adminRoute, "member"},
		{"get /{p}/x", typed("{enum: [admin]}"), adminRoute, "admin"},
		{"get /v{p}/admin", typed("{type: integer}"), "{path: /v1/admin, level: admin}", "member"},
		{"get /api/{p}/admin", "", "{path: /api/v1/admin, level: admin}", "member"},
		{"get /{p}/x", "", "{path: /, level: admin}, {path: /shop, level: partner}", "partner"},

		{"get /parcels/{p}", "", "{path: /parcels/7, level: admin}", "public"},
		{"get /parcels/{p}/label", "", "{path: /parcels/export, level: admin}", "public"},
		{"get /parcels/{p}", "", "{path: /parcels, level: admin}, {path: /parcels/7, level: member}", "member"},
	} {
		method, path, _ := strings.Cut(test.operation, " ")
		service := load(fmt.Sprintf("openapi: 3.1.0\npaths: {%q: {%s: {%s}}}", path, method, test.members))
		catalog := catalogUnder(service, rules(threeLevels+"routes: ["+test.routes+"]"))

		got := "nobody"
		for _, level := range []string{"admin", "partner", "member", "public"} {
			if catalog.Shows(level, service.offered[0].ID) {
				got = level
			}
		}

		if got != test.want || catalog.HasMore() != (got != "public") {
			t.Errorf("%+v: shown down to %s", test, got)
		}
	}
}

func TestWithNoLevelOnlyOpenRoutesAreShown(t *testing.T) {
	service := load("openapi: 3.1.0\npaths: {/docs: {get: {operationId: read}}, /x: {get: {operationId: closed}}}")
	catalog := catalogUnder(service, rules("routes: [{path: /docs, open: true}]"))

	checkWords(t, catalog.Public("/llms.txt"), []string{`"read"`}, []string{"closed", "Some callers"})
}

// largest has the most levels and operations that are allowed. Each level has ten operations.
func largest() (file, policyFile string) {
	var paths []string
	for i := range 10_000 {
		paths = append(paths, fmt.Sprintf(`"/area%d/{id}/op%d": {"get": {"operationId": "op%[2]d", "responses":
			{"200": {"$ref": "#/components/responses/ok"}}}}`, i/10, i))
	}
	file = `{"openapi": "3.1.0", "components": {"responses": {"ok": {}}}, "paths": {` + strings.Join(paths, ",") + "}}"

	var levels, routes []string
	for i := range 1000 {
		levels = append(levels, fmt.Sprintf("{name: l%d, domains: d%[1]d.test}", i))
		routes = append(routes, fmt.Sprintf("{path: /area%d, level: l%[1]d}", i))
	}
	return file, "levels: [" + strings.Join(levels, ",") + "]\nroutes: [" + strings.Join(routes, ",") + "]"
}

// countingRoutes counts the OpenAPI files that are written.
type countingRoutes struct {
	*Service
	written int
}

func (c *countingRoutes) OpenAPI(actionIDs []string, note string) json.RawMessage {
	c.written++

	return c.Service.OpenAPI(actionIDs, note)
}

func TestALevelsPageIsWrittenOnlyWhenAskedFor(t *testing.T) {
	file, policyFile := largest()
	routes := &countingRoutes{Service: load(file)}

	config := routes.descriptionConfig(rules(policyFile))
	config.Routes = routes
	catalog := description.New(config)

	for level, want := range map[string]int{"": 10, "l999": 10, "l500": 5000, "l0": 10_000} {
		answer := httptest.NewRecorder()
		catalog.Serve(answer, httptest.NewRequest(http.MethodGet, openAPIPath, nil), description.Reader{Level: level})

		if got := strings.Count(answer.Body.String(), "operationId"); got != want {
			t.Errorf("the level %q is shown %d operations, want %d", level, got, want)
		}
	}

	if routes.written != 4 {
		t.Errorf("%d pages were written", routes.written)
	}
}

func BenchmarkLargestCatalog(b *testing.B) {
	file, policyFile := largest()
	service := load(file)
	loaded := rules(policyFile)

	b.Run("reload", func(b *testing.B) {
		config := service.AgentConfig()
		config.Levels = loaded.Levels()
		config.Routes = service
		config.Verifier = testenv.Must(verifier.New(verifier.Config{Origins: []string{origin}, Authorize: loaded.Authorize}))
		agent := testenv.Must(webagent.New(config, service.Actions(nil)...))

		for b.Loop() {
			testenv.Must(agent.Reconfigured(config, service.ActionsUnder(loaded, nil)...))
		}
	})

	b.Run("page", func(b *testing.B) {
		catalog := catalogUnder(service, loaded)
		for b.Loop() {
			service.OpenAPI(catalog.ShownIDs("l0"), "")
		}
	})
}
