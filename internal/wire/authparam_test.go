package wire_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/wire"
)

func TestParseAuth(t *testing.T) {
	for header, want := range map[string]string{
		"":                                       "[]",
		`DIDWba Realm = "a, b=\"c\"",,error=x`:   `[{DIDWba map[error:x realm:a, b="c"]}]`,
		`Basic realm="a", Negotiate, DIDWba n=1`: "[{Basic map[realm:a]} {Negotiate map[]} {DIDWba map[n:1]}]",
		`access_token="T", expires_in=3600`:      "[{ map[access_token:T expires_in:3600]}]",
	} {
		if got, err := wire.ParseAuth(header); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v", header, got, err)
		}
	}
	for header, cause := range map[string]string{
		`"x"`: "no name", "A x=1, X=2": "twice", `A x="\"`: "closing quote", strings.Repeat("a", wire.MaxHeaderSize+1): "longer",
	} {
		if _, err := wire.ParseAuth(header); !says(err, cause) {
			t.Errorf("%.20s: got %v, want %q", header, err, cause)
		}
	}
}

func TestOtherSchemesHideNoChallenge(t *testing.T) {
	const ours = `didwba nonce="n"`
	for _, lines := range [][]string{
		{ours}, {`Basic realm="`, ours}, {ours + `, Basic realm="`}, {`Basic realm="DIDWba nonce=x", ` + ours},
		{"Negotiate YQ==, " + ours}, {"Negotiate YWI=, " + ours}, {"Negotiate YW/+, " + ours},
	} {
		var nonces []string
		for _, c := range wire.Challenges(http.Header{wire.HeaderChallenge: lines}) {
			if c.Is(wire.AuthScheme) {
				nonces = append(nonces, c.Params["nonce"])
			}
		}
		if len(nonces) != 1 || nonces[0] != "n" {
			t.Errorf("%q: got %q", lines, nonces)
		}
	}
}

func TestCutScheme(t *testing.T) {
	for header, want := range map[string]bool{"Bearer T": true, " bEARER   T ": true, "BearerT": false, "Basic T": false, "": false} {
		if rest, ok := wire.CutScheme(header, "Bearer"); ok != want || ok && rest != "T" {
			t.Errorf("%q: got %q, %t", header, rest, ok)
		}
	}
}

// Any text stays one value of one parameter.
func FuzzAuthParams(f *testing.F) {
	for _, seed := range []string{"a", `", nonce="x`, `\`, "a\r\nSet-Cookie: b", "é\xff", `DIDWba a="b", c=d`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = wire.ParseAuth(text) // must return
		header := "DIDWba " + wire.FormatAuthParams("empty", "", "a", text)
		if text == "" || len(header) > wire.MaxHeaderSize {
			return
		}
		list, err := wire.ParseAuth(header)
		if err != nil || !wire.Printable(header) || len(list) != 1 || len(list[0].Params) != 1 || (list[0].Params["a"] == text) != wire.Printable(text) {
			t.Fatalf("%q: got %q, %v", header, list, err)
		}
	})
}
