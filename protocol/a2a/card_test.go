package a2a

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestCardIsReadAsItWasWritten(t *testing.T) {
	written := Card{
		Name:                 "n",
		Description:          "d",
		Version:              "2",
		Interfaces:           []Interface{{URL: "https://site.test/a2a", Binding: JSONRPC, Version: Version1}},
		Capabilities:         Capabilities{Streaming: true, ExtendedCard: true},
		SecuritySchemes:      map[string]SecurityScheme{"s": {HTTP: &HTTPScheme{Scheme: "Bearer"}}},
		SecurityRequirements: []SecurityRequirement{{Schemes: map[string]Scopes{"s": {List: []string{"read"}}}}},
		InputModes:           []string{"text/plain"},
		OutputModes:          []string{"application/json"},
		Skills:               []Skill{{ID: "a", Name: "A"}},
	}

	want := written
	want.JSON = testenv.Must(json.Marshal(written))
	want.Security = []string{"HTTP Bearer"}

	if got := ReadCard(want.JSON, nil); !reflect.DeepEqual(*got, want) {
		t.Errorf("got  %+v\nwant %+v", *got, want)
	}
}

func TestOnlyVersionProblemsAreMarked(t *testing.T) {
	const (
		current = `"supportedInterfaces":[{"url":"https://site.test","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]`
		old     = `"url":"https://site.test"`
	)

	for members, ofVersion := range map[string]bool{
		`"supportedInterfaces":[{"url":"https://site.test","protocolVersion":"1.0"}]`:     true,
		`"supportedInterfaces":[{"url":"https://site.test","protocolBinding":"JSONRPC"}]`: true,
		old:                              true,
		old + `,"protocolVersion":"1.0"`: true,
		current + `,"security":[]`:       true,
		current + `,"authentication":{"schemes":["none"]}`: true,
		current + `,"invented":1`:                          false,
		`"description":"no endpoint"`:                      false,
	} {
		card := ReadCard([]byte(`{"name":"n","capabilities":{},"skills":[],`+members+`}`), nil)
		if len(card.Problems) != 1 || card.Problems[0].OfVersion != ofVersion {
			t.Errorf("%s: %+v", members, card.Problems)
		}
	}
}
