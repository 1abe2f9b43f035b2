package agentjson_test

import (
	"testing"

	"github.com/didwba/didwba/client"
)

func TestProblemCodes(t *testing.T) {
	for text, want := range map[string]client.ProblemCode{
		`{"other":1}`:                     client.ProblemWrongKind,
		`{"message_endpoint":"mailto:a"}`: client.ProblemInvalid,
		`{"message_endpoint":"/in","actions":[{"name":"a","parameters":{"$ref":"#/nothing"}}]}`: client.ProblemSchema,
	} {
		problems := serve(t, text, replies("404 ")).Problems
		if len(problems) != 1 || problems[0].Code != want {
			t.Errorf("%s: got %+v, want %s", text, problems, want)
		}
	}
}
