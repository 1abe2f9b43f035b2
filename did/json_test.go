package did

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// walkTokens is checkStructure as encoding/json sees the text.
func walkTokens(tokens *json.Decoder, depth int) error {
	token, err := tokens.Token()
	open, nested := token.(json.Delim)
	if err != nil || !nested {
		return err
	}
	if depth > maxDepth {
		return fmt.Errorf("it is nested deeper than %d levels", maxDepth)
	}
	for seen := map[json.Token]bool{}; tokens.More(); {
		if open == '{' {
			name, _ := tokens.Token()
			if seen[name] {
				return fmt.Errorf("member %.80q appears twice in one object", name)
			}
			seen[name] = true
		}
		if err := walkTokens(tokens, depth+1); err != nil {
			return err
		}
	}
	_, err = tokens.Token()
	return err
}

func FuzzShortCutsAgreeWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"a":2}`, `{"a":1,"\u0061" : 2}`, `{"a":{"a":1},"b":[{"a":1},{"a":"a"}]}`, `{"a":{"b":1},"a":2}`,
		`{"\ud800":1,"\ufffd":2}`, `{"a\\":"\":{","a\\":1}`, `{"":1,"":2}`, `["a","a",1e999]`, `"é"`, `"a\n"`, `"a" `, "\"\xff\"",
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth), strings.Repeat(`[{"a":`, maxDepth/2) + "[]" + strings.Repeat("}]", maxDepth/2),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !json.Valid(text) {
			return
		}
		var want string
		_ = json.Unmarshal(text, &want) // any other kind leaves it empty
		if got := asString(text); got != want {
			t.Errorf("asString gave %q, want %q", got, want)
		}
		tokens := json.NewDecoder(bytes.NewReader(text))
		tokens.UseNumber()
		if got, want := checkStructure(text), walkTokens(tokens, 1); utf8.Valid(text) && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("checkStructure gave %v, want %v", got, want)
		}
	})
}
