package awas_test

import (
	"testing"

	"github.com/didwba/didwba/client"
)

func TestProblemCodes(t *testing.T) {
	for text, want := range map[string]client.ProblemCode{
		`{"other":1}`:                      client.ProblemWrongKind,
		`{"specVersion":"2","actions":[]}`: client.ProblemInvalid,
		`{"actions":[{"id":"a","inputSchema":{"$ref":"#/nothing"}}]}`: client.ProblemSchema,
	} {
		problems := serve(t, files{wellKnown: text}, nil).Problems
		if len(problems) != 1 || problems[0].Code != want {
			t.Errorf("%s: got %+v, want %s", text, problems, want)
		}
	}
}
