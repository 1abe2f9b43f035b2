package a2a_test

import (
	"testing"

	"github.com/didwba/didwba/client"
)

func TestProblemCodes(t *testing.T) {
	const card = `{"name":"n","url":"https://site.test/a2a","capabilities":{},"skills":[{"id":"s"}]`

	for text, want := range map[string]client.ProblemCode{
		`{"other":1}`: client.ProblemWrongKind,
		card + `}`:    client.ProblemVersion,
		card + `,"protocolVersion":"0.3.0","invented":1}`:                     client.ProblemInvalid,
		card + `,"protocolVersion":"0.3.0","signatures":[{"protected":"!"}]}`: client.ProblemProof,
	} {
		problems := discover(t, files{cardPath: text}, "").Problems
		if len(problems) != 1 || problems[0].Code != want {
			t.Errorf("%s: got %+v, want %s", text, problems, want)
		}
	}
}
