package verifier_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	_ "github.com/didwba/didwba/internal/testenv/seeded"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A message is a request as it travels.
type message struct {
	method, origin, target string
	body                   []byte
	header                 http.Header
}

func drawMessage(t *rapid.T) message {
	return message{
		method: rapid.SampledFrom([]string{"GET", "POST", "PUT", "DELETE", "PROPFIND"}).Draw(t, "method"),
		origin: rapid.SampledFrom([]string{"https://a.test", "https://b.test", "https://a.test:8443"}).Draw(t, "origin"),
		target: rapid.StringMatching(`(/([a-zA-Z0-9._~:@!$&'()*+,;=-]|%[0-9a-fA-F]{2}){0,5}){1,4}(\?[a-z0-9=&+%/?]{1,8})?`).Draw(t, "target"),
		body:   rapid.SliceOf(rapid.Byte()).Draw(t, "body"),
	}
}

// drawSigned returns a signed message, and a server that knows its sender.
func drawSigned(t *rapid.T) (message, func(message) (read []byte, passed bool)) {
	profile := rapid.SampledFrom([]did.Profile{did.E1, did.K1, did.Plain, did.Web}).Draw(t, "profile")
	alice := testenv.Must(did.Create(did.Template{Location: "agents.test/alice", Profile: profile}))
	v := testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{"https://a.test", "https://b.test", "https://a.test:8443"},
		Authorize: verifier.AllowDIDs(alice.Document.ID()),
		Resolver:  &verifiertest.Agent{DID: alice.Document.ID(), Document: alice.Document},
		Logger:    slog.New(slog.DiscardHandler),
	}))
	m := drawMessage(t)
	m.header = testenv.Must(testenv.Must(signer.New(alice.Request)).Sign(t.Context(),
		signer.Request{Method: m.method, URL: m.origin + m.target, BodyDigest: signer.Digest(m.body)})).Header
	return m, func(m message) ([]byte, bool) {
		r := httptest.NewRequest(m.method, m.origin+m.target, bytes.NewReader(m.body))
		r.Header = m.header
		r, refusal := v.Verify(r)
		if refusal != nil {
			t.Log(refusal.Reason())
			return nil, false
		}
		return testenv.Must(io.ReadAll(r.Body)), true
	}
}

func TestWhatIsSignedPassesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, send := drawSigned(t)
		if read, passed := send(m); !passed || !bytes.Equal(read, m.body) {
			t.Fatalf("passed: %t, with the body %q", passed, read)
		}
		if _, passed := send(m); passed {
			t.Fatal("a replay passed")
		}
	})
}

func TestAnyCoveredChangeIsRefused(t *testing.T) {
	parameter := func(pattern string, change func(string) string) func(*message, message) {
		return func(m *message, _ message) {
			m.header.Set("Signature-Input", regexp.MustCompile(pattern).ReplaceAllStringFunc(m.header.Get("Signature-Input"), change))
		}
	}
	earlier := func(text string) string {
		name, seconds, _ := strings.Cut(text, "=")
		return name + "=" + strconv.Itoa(testenv.Must(strconv.Atoi(seconds))-1)
	}
	for name, change := range map[string]func(m *message, other message){
		"method": func(m *message, other message) { m.method = other.method },
		"origin": func(m *message, other message) { m.origin = other.origin },
		"target": func(m *message, other message) { m.target = other.target },
		"case":   func(m *message, _ message) { m.target = strings.ToUpper(m.target) },
		"body":   func(m *message, other message) { m.body = other.body },
		"body and digest": func(m *message, other message) {
			if !bytes.Equal(m.body, other.body) {
				m.body = other.body
				m.header.Set("Content-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(signer.Digest(other.body))+":")
			}
		},
		"created":   parameter(`created=\d+`, earlier),
		"expires":   parameter(`expires=\d+`, earlier),
		"nonce":     parameter(`nonce="`, func(text string) string { return text + "x" }),
		"component": parameter(` "@authority"`, func(string) string { return "" }),
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			signed, send := drawSigned(t)
			m := signed
			m.header = signed.header.Clone()
			change(&m, drawMessage(t))
			if reflect.DeepEqual(m, signed) {
				t.Skip("nothing changed")
			}
			if _, passed := send(m); passed {
				t.Fatalf("%+v passed", m)
			}
		}))
	}
}
