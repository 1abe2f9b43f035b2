package openapi

import (
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent/internal/description"
)

const (
	origin      = "https://api.example.com"
	openAPIPath = "/.well-known/didwba/openapi.json"

	threeLevels = `levels:
  - {name: admin, dids: "did:wba:admin.test"}
  - {name: partner, dids: "did:wba:partner.test"}
  - {name: member, dids: "*"}
`
)

func load(file string, exclude ...string) *Service {
	return testenv.Must(Load(Config{File: []byte(file), Origin: origin, Exclude: exclude}))
}

func rules(file string) *policy.Policy {
	return testenv.Must(policy.New(policy.Config{File: []byte(file)}))
}

func catalogUnder(service *Service, rules *policy.Policy) *description.Catalog {
	return description.New(service.descriptionConfig(rules))
}

func checkWords(t *testing.T, text []byte, present, absent []string) {
	t.Helper()

	for _, word := range present {
		if !strings.Contains(string(text), word) {
			t.Errorf("no %q in %s", word, text)
		}
	}
	for _, word := range absent {
		if strings.Contains(string(text), word) {
			t.Errorf("%q is in %s", word, text)
		}
	}
}
