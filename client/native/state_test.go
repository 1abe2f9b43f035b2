package native

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/didwba/didwba/internal/testenv/seeded"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

func TestPatchOfAScope(t *testing.T) {
	var copies strings.Builder
	for i := range 40 {
		fmt.Fprintf(&copies, `,{"op":"copy","from":"/cart","path":"/cart/%d"}`, i)
	}
	doubling := copies.String()
	for patch, want := range map[string]string{
		`{"op":"add","path":"/cart/a/-","value":12345678901234567890}`:                               `{"a":[1,12345678901234567890]}`,
		`{"op":"remove","path":"/cartel/a"},{"op":"remove","path":"/orders"}`:                        `{"a":[1]}`,
		`{"op":"replace","path":"/cart","value":["<"]}`:                                              `["<"]`,
		`{"op":"move","from":"/cart/a","path":"/cart/b"}`:                                            `{"b":[1]}`,
		`{"op":"copy","from":"/cart/a","path":"/orders/a"}`:                                          `{"a":[1]}`,
		`{"op":"copy","from":"/orders/a","path":"/cart/a"}`:                                          "edge of the scope",
		`{"op":"move","from":"/cart/a","path":"/orders/a"}`:                                          "edge of the scope",
		`{"op":"replace","path":"","value":{}}`:                                                      "edge of the scope",
		`{"op":"remove","path":"/cart"}`:                                                             "removes the scope",
		`{"op":"remove","path":"/cart/a/-1"}`:                                                        "invalid index",
		`{"op":"test","path":"/cart/a/0","value":2}`:                                                 "test failed",
		`{"op":"add","path":"/cart/n","value":[null]},{"op":"test","path":"/cart/n","value":[null]}`: "library failed",
		`{"op":"burn","path":"/cart"}`:                                                               "unsupported operation",
		doubling[1:]:                                                                                 "exceeding the limit",
		strings.Repeat(`,{"op":"remove","path":"/orders"}`, maxOperations+1)[1:]:                     "more than 1000",
	} {
		value, err := patchState(nativeprotocol.State{Scope: "cart", Value: json.RawMessage(`{"a":[1]}`)}, json.RawMessage("["+patch+"]"))
		if string(value) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.80s: got %.80s, %v; want %s", patch, value, err, want)
		}
	}
}

func TestAnyPatchGivesJSONOrAnError(t *testing.T) {
	values := rapid.SampledFrom([]string{`null`, `1`, `"a"`, `[]`, `[null]`, `[[null]]`, `{}`, `{"a":null}`, `{"a":[null,{"a":1}]}`})
	paths := rapid.SampledFrom([]string{"", "/", "a", "/a", "/0", "/-", "/a/0", "/a/a", "/a/1/a", "/a/-", "/0/0"})
	operation := rapid.Custom(func(t *rapid.T) string {
		kind := rapid.SampledFrom([]string{"add", "remove", "replace", "move", "copy", "test"}).Draw(t, "op")
		return fmt.Sprintf(`{"op":%q,"path":%q,"from":%q,"value":%s}`, kind, paths.Draw(t, "path"), paths.Draw(t, "from"), values.Draw(t, "value"))
	})
	rapid.Check(t, func(t *rapid.T) {
		state := nativeprotocol.State{Scope: rapid.SampledFrom([]string{nativeprotocol.ScopeAll, "a"}).Draw(t, "scope"), Value: json.RawMessage(values.Draw(t, "state"))}
		patch := "[" + strings.Join(rapid.SliceOfN(operation, 0, 3).Draw(t, "patch"), ",") + "]"
		if value, err := patchState(state, json.RawMessage(patch)); err == nil && !json.Valid(value) {
			t.Fatalf("got %q", value)
		}
	})
}
