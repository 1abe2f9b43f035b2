package did_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func read(path ...string) []byte { return testenv.Must(os.ReadFile(filepath.Join(path...))) }

func glob(t *testing.T, pattern string) []string {
	paths := testenv.Must(filepath.Glob(testenv.Data(t, pattern)))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}

func TestPublishedDocuments(t *testing.T) {
	cases := testenv.ReadJSON[[]struct {
		File, DID string
		Keys      []string `json:"authentication_keys"`
	}](testenv.Data(t, "documents/expected.json"))
	if files := len(glob(t, "documents/*.json")) - 1; len(cases) != files {
		t.Errorf("%d answers for %d files", len(cases), files)
	}
	for _, c := range cases {
		for form, text := range asSaved(read(testenv.Data(t, "documents"), c.File)) {
			doc, err := did.ParseDocument(text)
			if err != nil {
				t.Errorf("%s, %s: %v", c.File, form, err)
			} else if doc.ID().String() != c.DID || !slices.EqualFunc(doc.Authentication(), c.Keys, func(m did.Method, id string) bool { return m.ID == id }) {
				t.Errorf("%s, %s: %s has keys %q", c.File, form, doc.ID(), fragments(doc))
			}
		}
	}
}

func TestJCS(t *testing.T) {
	for _, path := range glob(t, "standards/jcs/input/*.json") {
		got, err := did.Canonical(json.RawMessage(read(path)))
		if want := read(testenv.Data(t, "standards/jcs/output"), filepath.Base(path)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
}

func TestW3CProof(t *testing.T) {
	path := testenv.Data(t, "standards/eddsa-jcs-2022/signedJCS.json")
	signed := testenv.ReadJSON[struct {
		Proof struct{ VerificationMethod string }
	}](path)
	_, key, _ := strings.Cut(signed.Proof.VerificationMethod, "#")
	if err := did.VerifyProof(read(path), key); err != nil {
		t.Error(err)
	}
	if did.VerifyProof(bytes.Replace(read(path), []byte("{"), []byte(`{"x":1,`), 1), key) == nil {
		t.Error("an edited credential verifies")
	}
}

func TestSDKKeyFiles(t *testing.T) {
	for _, path := range glob(t, "vectors/identities/*/*did.json") {
		doc, matched := testenv.Must(did.ParseDocument(read(path))), 0
		for _, file := range testenv.Must(filepath.Glob(filepath.Join(filepath.Dir(path), "*.pem"))) {
			key, err := did.ParsePrivateKey(read(file))
			switch {
			case errors.Is(err, did.ErrNoPrivateKey), errors.Is(err, did.ErrNotSigningKey):
			case err == nil && slices.ContainsFunc(doc.Methods(), func(m did.Method) bool { return m.Key.Equal(key.Public()) }):
				matched++
			default:
				t.Errorf("%s is not a key of its document: %v", file, err)
			}
		}
		if matched == 0 {
			t.Errorf("%s: no key file matches", path)
		}
	}
}
