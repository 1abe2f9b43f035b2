package openapi

import (
	"encoding/json"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	spec "github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/testenv"
)

// What only the operations under /admin use is called hidden, and what the others use is called kept.
const entangledAPI = `openapi: 3.0.3
info: {title: Shop, version: "1"}
security: [{hiddenKey: []}]
tags: [{name: keptTag}, {name: hiddenTag}]
x-tagGroups: [{name: hiddenGroup}]
paths:
  /pets:
    parameters: [{$ref: "#/components/parameters/keptPage"}]
    post:
      operationId: keptAdd
      tags: [keptTag]
      security: [{keptOAuth: [keptScope]}]
      parameters: [{$ref: "#/paths/~1admin/get/parameters/0"}]
      requestBody: {$ref: "#/components/requestBodies/keptBody"}
      responses:
        "200": {$ref: "#/components/responses/keptAnswer"}
        "201":
          description: ok
          links: {next: {operationId: hiddenList}}
          content: {application/json: {schema: {$ref: "#/components/schemas/hiddenUser/properties/id"}}}
    delete: {operationId: hiddenExcluded, requestBody: {$ref: "#/components/requestBodies/hiddenBody"}}
  /admin:
    parameters: [{name: hiddenShared, in: query}]
    get:
      operationId: hiddenList
      tags: [hiddenTag, keptTag]
      parameters: [{name: keptBorrowed, in: query, schema: {type: string}}, {name: hiddenFilter, in: query}]
      responses:
        "200": {description: ok, content: {application/json: {schema: {$ref: "#/components/schemas/hiddenUser"}}}}
components:
  x-notes: {a: hiddenNote}
  parameters: {keptPage: {name: page, in: query, schema: {type: integer}}}
  requestBodies:
    keptBody: {content: {application/json: {schema: {$ref: "#/components/schemas/keptPet"}}}}
    hiddenBody: {content: {application/json: {examples: {a: {$ref: "#/components/examples/hiddenExample"}}}}}
  responses:
    keptAnswer:
      description: ok
      headers: {X-Rate: {$ref: "#/components/headers/keptHeader"}}
      links: {next: {$ref: "#/components/links/hiddenLink"}}
      content: {application/json: {examples: {a: {$ref: "#/components/examples/keptExample"}}}}
  headers: {keptHeader: {schema: {type: string}}}
  links: {hiddenLink: {operationId: hiddenList}}
  examples: {keptExample: {value: 1}, hiddenExample: {value: 2}}
  schemas:
    keptPet:
      discriminator: {propertyName: kind, mapping: {cat: keptCat, dog: "#/components/schemas/keptDog"}}
      properties:
        parent: {$ref: "#/components/schemas/keptPet"}
        responses: {properties: {links: {description: keptProperty}}}
    keptCat: {description: keptPurr}
    keptDog: {description: keptBark}
    hiddenUser: {properties: {id: {type: string, description: keptID}, hiddenSalary: {type: integer}}}
  securitySchemes:
    hiddenKey: {type: apiKey, in: header, name: X-Key}
    keptOAuth:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: "https://a.test/keptToken", scopes: {keptScope: a, hiddenScope: b}}}
`

func TestInterfaceHasOnlyWhatItsOperationsUse(t *testing.T) {
	service := load(entangledAPI, "hiddenExcluded")
	catalog := catalogUnder(service, rules(threeLevels+"routes: [{path: /admin, level: admin}]"))

	for _, text := range catalog.StaticFiles() {
		checkWords(t, text, nil, []string{"hidden", "/admin", "~1admin"})
	}

	public := catalog.Public(openAPIPath)
	checkWords(t, public, []string{
		`{"name":"keptTag"}`, `"keptPage":`, "keptBorrowed", `"keptHeader":`, `"keptExample":`, "keptProperty",
		"keptPurr", "keptBark", "keptID", "keptToken", `"keptScope":`,
	}, nil)

	whole := service.OpenAPI(catalog.ShownIDs("admin"), "")
	checkWords(t, whole, []string{"hiddenSalary", "hiddenShared", `"hiddenKey":{`, `{"name":"hiddenTag"}`},
		[]string{"hiddenExcluded", "hiddenBody", "hiddenExample", "hiddenScope"})

	// Every reference still leads somewhere, for another implementation and for ours.
	for _, text := range []json.RawMessage{public, whole} {
		if _, err := openapi3.NewLoader().LoadFromData(text); err != nil {
			t.Errorf("%v in %s", err, text)
		}

		got := testenv.Must(spec.Load(text)).Operations[0]
		want := service.offered[0]
		if got.Err != nil || string(got.Input) != string(want.Input) {
			t.Errorf("the input is %s, want %s: %v", got.Input, want.Input, got.Err)
		}
	}
}
