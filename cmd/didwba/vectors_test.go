package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// The hosts that this data names are real, so every command here is offline.

// verdict and inspection spell out the promised JSON, apart from the types that print it.
type verdict struct {
	OK     bool   `json:"ok"`
	DID    string `json:"did"`
	Key    string `json:"key"`
	Error  string `json:"error"`
	Detail string `json:"detail"`
}

type inspection struct {
	DID            string   `json:"did"`
	Authentication []string `json:"authentication"`
	Problems       []string `json:"problems"`
}

func decode[T any](text string) (v T) {
	testenv.Check(json.Unmarshal([]byte(text), &v))
	return v
}

func TestVerifyPeerRequests(t *testing.T) {
	t.Parallel()
	vectors := testenv.ReadJSON[[]struct {
		Name, DID, Now, Expect string
		Document               json.RawMessage
		Request                struct {
			Method, URL string
			Headers     map[string]string
			Body        []byte `json:"body_base64"`
		}
	}](testenv.Data(t, "vectors/peer-requests.json"))
	if len(vectors) < 60 {
		t.Fatalf("only %d vectors", len(vectors))
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			u := newUser(t)
			args := []string{"verify", "--document", u.save(v.Document), "--at", v.Now, "-X", v.Request.Method, v.Request.URL}
			for name, value := range v.Request.Headers {
				args = append(args, "-H", name+": "+value)
			}
			if len(v.Request.Body) > 0 {
				args = append(args, "--data-binary", "@-")
			}
			if v.Expect == "ok" {
				if got := decode[verdict](u.run(0, string(v.Request.Body), args...)); !got.OK || got.DID != v.DID || !strings.HasPrefix(got.Key, v.DID+"#") {
					t.Errorf("got %+v, want a key of %s", got, v.DID)
				}
			} else if got := decode[verdict](u.run(3, string(v.Request.Body), args...)); got.OK || got.Error != v.Expect || got.Detail == "" {
				t.Errorf("got %+v, want %s", got, v.Expect)
			}
		})
	}
}

func TestInspectRealDocuments(t *testing.T) {
	t.Parallel()
	dir := testenv.Data(t, "documents")
	documents := testenv.ReadJSON[[]struct {
		File, DID, Invalid string
		Keys               []string `json:"authentication_keys"`
	}](filepath.Join(dir, "expected.json"))
	if files := testenv.Must(filepath.Glob(filepath.Join(dir, "*.json"))); len(files) != len(documents)+1 {
		t.Fatalf("%d expectations for %q", len(documents), files)
	}
	for _, want := range documents {
		t.Run(want.File, func(t *testing.T) {
			u, status := newUser(t), 0
			if want.Invalid != "" {
				status = 1
			}
			path := filepath.Join(dir, want.File)
			clean := u.run(status, "", "inspect", path)
			got := decode[inspection](clean)
			if got.DID != want.DID || !slices.Equal(got.Authentication, want.Keys) || want.Invalid != "" && len(got.Problems) == 0 {
				t.Errorf("got %+v, want %+v", got, want)
			}
			windows := append([]byte("\uFEFF"), regexp.MustCompile(`\r?\n`).ReplaceAll(testenv.Must(os.ReadFile(path)), []byte("\r\n"))...)
			if got := u.run(status, "", "inspect", u.save(windows)); got != clean {
				t.Errorf("with a BOM and CRLF: %s\nwithout: %s", got, clean)
			}
		})
	}
}

func TestImportSDKIdentities(t *testing.T) {
	t.Parallel()
	documents := testenv.Must(filepath.Glob(testenv.Data(t, "vectors/identities/*/*did.json")))
	if len(documents) < 7 {
		t.Fatalf("only %d identities", len(documents))
	}
	for _, document := range documents {
		dir := filepath.Dir(document)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			const url = "https://api.test/orders?n=1"
			u, id := newUser(t), testenv.ReadJSON[struct{ ID string }](document).ID
			if got := u.run(0, "", "import", dir); got != id+"\n" {
				t.Fatalf("imported %q, want %s", got, id)
			}
			u.run(0, "", "agentd", "stop") // so that the key comes from the store
			for _, flags := range [][]string{{}, {"-d", "tea=1"}} {
				for _, auth := range []string{"signature", "legacy"} {
					headers := u.run(0, "", append([]string{"sign", url, "--auth", auth}, flags...)...)
					got := decode[verdict](u.run(0, headers, append([]string{"verify", url, "--document", document, "-H", "@-"}, flags...)...))
					if !got.OK || got.DID != id || got.Key != id+"#key-1" {
						t.Errorf("%s %q: got %+v", auth, flags, got)
					}
				}
			}
			for _, key := range testenv.Must(filepath.Glob(filepath.Join(dir, "*private.pem"))) {
				line := bytes.TrimSpace(bytes.Split(testenv.Must(os.ReadFile(key)), []byte("\n"))[1])
				if path := findIn(u.home, regexp.MustCompile("didwba-key-|PRIVATE KEY|"+regexp.QuoteMeta(string(line)))); path != "" {
					t.Errorf("%s holds %s in the clear", path, key)
				}
			}
		})
	}
}
