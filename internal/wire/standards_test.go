package wire_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

func TestRFC9421(t *testing.T) {
	appendix := testenv.ReadJSON[struct {
		Keys  map[string]json.RawMessage
		Cases []struct {
			Name    string
			Base    string `json:"signature_base"`
			Valid   bool
			Message struct {
				Method, Target, Body string
				Status               int
				Headers              [][2]string
			}
		}
	}](testenv.Data(t, "standards/rfc9421/appendix-b.json"))
	if len(appendix.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range appendix.Cases {
		t.Run(c.Name, func(t *testing.T) {
			h := http.Header{}
			for _, field := range c.Message.Headers {
				h.Add(field[0], field[1])
			}
			s, err := wire.ParseSignature(h)
			if err != nil {
				t.Fatal(err)
			}
			host := h.Get("Host")
			m := wire.Message{Method: c.Message.Method, Scheme: "https", Host: host, Authority: host, URI: c.Message.Target, Status: c.Message.Status, Header: h}
			base, err := m.AppendBase(nil, s.Components, s.Params)
			if err != nil || c.Valid && string(base) != c.Base {
				t.Fatalf("got %v and the base\n%s", err, base)
			}
			doc := testenv.Must(did.ParseDocument([]byte(`{"id":"did:web:example.com","verificationMethod":{"id":"#k","type":"JsonWebKey","publicKeyJwk":` + string(appendix.Keys[s.KeyID]) + `}}`)))
			if doc.Methods()[0].Key.Verify(base, s.Value) != c.Valid {
				t.Errorf("want valid to be %t", c.Valid)
			}
			if err := wire.CheckDigest(h, []byte(c.Message.Body)); err != nil && h[wire.HeaderContentDigest] != nil {
				t.Error(err)
			}
		})
	}
}

// The package shows no bare structured value, so each case goes where one can
// occur: beside a signature, beside a digest, and as a signature's parameters.
func TestStructuredFields(t *testing.T) {
	type testCase struct {
		Name           string
		Raw, Canonical []string
		Type           string `json:"header_type"`
		MustFail       bool   `json:"must_fail"`
		CanFail        bool   `json:"can_fail"`
	}
	memberStart := regexp.MustCompile(`(^|,)[ \t]*`)
	var cases []testCase
	for _, path := range testenv.Must(filepath.Glob(testenv.Data(t, "standards/structured-fields/*.json"))) {
		cases = append(cases, testenv.ReadJSON[[]testCase](path)...)
	}
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		raw := strings.Join(c.Raw, ", ")
		members := raw
		if c.Type != "dictionary" { // give each member of a list a name
			members = memberStart.ReplaceAllString(raw, "${0}x=")
		}
		before := func(ours string) string {
			if members == "" {
				return ours
			}
			return members + ", " + ours
		}
		_, inputErr := wire.ParseSignature(signed(before(input), value))
		_, valueErr := wire.ParseSignature(signed(input, before(value)))
		digestErr := wire.CheckDigest(http.Header{wire.HeaderContentDigest: {before(emptySHA256)}}, nil)
		for _, err := range []error{inputErr, valueErr, digestErr} {
			if (err != nil) != c.MustFail && !c.CanFail {
				t.Errorf("%s: %q: got %v", c.Name, members, err)
			}
		}
		if c.Canonical == nil {
			c.Canonical = c.Raw
		}
		_, params, ok := strings.Cut(raw, ";")
		if !ok || c.MustFail || strings.ContainsAny(params, ",)") {
			continue
		}
		_, want, _ := strings.Cut(c.Canonical[0], ";")
		if s, err := wire.ParseSignature(signed(input+";"+params, value)); err != nil || "sig1="+s.Params != input+";"+want {
			t.Errorf("%s: got %q, %v, want the parameters %q", c.Name, s.Params, err, want)
		}
	}
}
