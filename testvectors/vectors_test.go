package testvectors

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

var update = flag.Bool("update", false, "rewrite the JSON files")

const (
	documentsFile = "documents.json"
	requestsFile  = "requests.json"
)

func TestFilesAreCurrent(t *testing.T) {
	documents := generateDocuments()
	for path, content := range map[string]any{
		documentsFile: file[documentCase]{formatVersion, documents},
		requestsFile:  file[requestCase]{formatVersion, generateRequests(documents)},
	} {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		testenv.Check(encoder.Encode(content))
		if *update {
			testenv.Check(os.WriteFile(path, text.Bytes(), 0o644))
		}
		if !bytes.Equal(testenv.Must(os.ReadFile(path)), text.Bytes()) {
			t.Errorf("%s is stale: run go test ./testvectors -run TestFilesAreCurrent -update", path)
		}
	}
}

func load[T any](t *testing.T, path string) []T {
	f := testenv.ReadJSON[file[T]](path)
	if f.Version != formatVersion || len(f.Cases) == 0 {
		t.Fatalf("%s has version %d and %d cases", path, f.Version, len(f.Cases))
	}
	return f.Cases
}

func TestDocuments(t *testing.T) {
	for _, c := range load[documentCase](t, documentsFile) {
		id := testenv.Must(did.Parse(c.DID))
		var got string
		var keys []string
		switch doc, err := did.ParseDocument(c.Document); {
		case errors.Is(err, did.ErrProof):
			got = "bad_proof"
		case errors.Is(err, did.ErrBinding):
			got = "bad_binding"
		case err != nil:
			got = err.Error()
		case doc.ID() != id:
			got = "wrong_id"
		default:
			got = "ok"
			for _, m := range doc.Authentication() {
				keys = append(keys, m.ID)
			}
		}
		if got != c.Expect || !slices.Equal(keys, c.Authentication) || id.URL() != c.URL {
			t.Errorf("%s: got %s at %s, with keys %q", c.Name, got, id.URL(), keys)
		}
	}
}

func TestRequests(t *testing.T) {
	documents := load[documentCase](t, documentsFile)
	for _, c := range load[requestCase](t, requestsFile) {
		d := named(documents, c.Document)
		t.Run(c.Name, exchange{DID: d.DID, Document: d.Document, Expect: c.Expect, Now: c.Now, Request: c.Request}.run)
	}
}

func TestSigner(t *testing.T) {
	for _, c := range load[requestCase](t, requestsFile) {
		if c.Signing != nil && c.Signing.Canonical {
			t.Run(c.Name, func(t *testing.T) { synctest.Test(t, c.checkSigner) })
		}
	}
}

func (c requestCase) checkSigner(t *testing.T) {
	s, r := c.Signing, c.Request
	time.Sleep(time.Until(time.Unix(s.Created, 0))) // sets the bubble's clock
	key := testenv.Must(did.NewPrivateKey(did.Curve(s.Curve), testenv.Must(hex.DecodeString(s.Secret))))
	signed, err := testenv.Must(signer.New(did.Credential{ID: s.KeyID, Key: key})).Sign(t.Context(),
		signer.Request{Method: r.Method, URL: r.URL, BodyDigest: signer.Digest(r.Body), Legacy: s.Legacy, Nonce: s.Nonce})
	if err != nil || len(signed.Header) != len(r.Headers) {
		t.Fatalf("got %q, %v", signed.Header, err)
	}
	for name, want := range r.Headers {
		got := signed.Header.Get(name)
		if name == "Signature" && s.Curve == "P-256" { // randomised
			if !key.Public().Verify([]byte(s.Base), testenv.Must(base64.StdEncoding.DecodeString(strings.Split(got, ":")[1]))) {
				t.Errorf("%s does not sign the base", got)
			}
		} else if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
