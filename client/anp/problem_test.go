package anp_test

import (
	"testing"

	"github.com/didwba/didwba/client"
)

func TestProblemCodes(t *testing.T) {
	const badParameter = `{"content":{"methods":[{"name":"m","params":[{"$ref":"#/nothing"}]}]}}`

	for text, want := range map[string]client.ProblemCode{
		`{"other":1}`:                            client.ProblemWrongKind,
		`{"type":"AgentDescription","proof":{}}`: client.ProblemProof,
		ad("A", `{"content":{}}`):                client.ProblemInvalid,
		ad("A", badParameter):                    client.ProblemSchema,
	} {
		problems := serve(t, map[string]string{wellKnown: text}).discover(t, "").Problems
		if len(problems) != 1 || problems[0].Code != want {
			t.Errorf("%s: got %+v, want %s", text, problems, want)
		}
	}
}
