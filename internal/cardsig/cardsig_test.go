package cardsig

import (
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestPayloads(t *testing.T) {
	const card = `{"signatures":[],"x":"","capabilities":{"streaming":false,"extensions":[{"uri":"u","required":false,"params":{"a":[],"b":false}}]},
		"securitySchemes":{"m":{"mtlsSecurityScheme":{"description":""}}},"securityRequirements":[],"skills":[]}`
	want := []string{
		`{"capabilities":{"extensions":[{"params":{"a":[],"b":false},"required":false,"uri":"u"}],"streaming":false},"securityRequirements":[],"securitySchemes":{"m":{"mtlsSecurityScheme":{"description":""}}},"skills":[],"x":""}`,
		`{"capabilities":{"extensions":[{"params":{"a":[],"b":false},"uri":"u"}],"streaming":false},"securitySchemes":{"m":{"mtlsSecurityScheme":{}}},"skills":[],"x":""}`,
		`{"capabilities":{"extensions":[{"params":{"b":false},"uri":"u"}],"streaming":false}}`,
	}

	var got []string
	for _, payload := range testenv.Must(Payloads([]byte(card))) {
		got = append(got, string(payload))
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if got := testenv.Must(Payloads([]byte(want[2]))); len(got) != 1 {
		t.Errorf("a card that all read alike has the forms %s", got)
	}
}
