package awas

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestManifestIsReadAsItWasWritten(t *testing.T) {
	want := &Manifest{
		SpecVersion:      Version,
		Version:          "7",
		Name:             "n",
		ConformanceLevel: Level3,
		BaseURL:          "/v1",
		Authentication:   Authentication{Required: true, Methods: []string{"bearer"}, OptionalFor: []string{"a"}},
		Security:         Security{CSRFRequired: true, CSRFTokenHeader: "X-Token"},
		RateLimits:       RateLimits{RequestsPerMinute: 60, BurstLimit: 5},
		Workflows:        []Workflow{{ID: "w", Steps: []string{"a"}}},
		Actions: []Action{{
			ID:                      "a",
			Method:                  "POST",
			Endpoint:                "/a/{n}",
			SideEffect:              SideEffect{Destructive},
			InputSchema:             json.RawMessage(`{"type":"object"}`),
			Parameters:              []Parameter{{Name: "n", Location: InPath, Required: true, Validation: Validation{Min: "1"}}},
			Outputs:                 Outputs{ErrorCodes: map[string]string{"409": "sold out"}},
			AuthenticationRequired:  true,
			AuthHeaders:             []string{"X-Key"},
			PreviewURL:              "/preview",
			IdempotencyKeySupported: true,
			RateLimitHint:           "10/1m",
			OpenAPI:                 OpenAPILink{DocumentURL: "/openapi.json"},
		}},
	}

	got, err := ReadManifest(testenv.Must(json.Marshal(want)))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}
