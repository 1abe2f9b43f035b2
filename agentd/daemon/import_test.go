package daemon

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mr-tron/base58"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestImportSDKIdentities(t *testing.T) {
	root := testenv.Data(t, "vectors/identities")
	documents := testenv.Must(filepath.Glob(filepath.Join(root, "*", "*did.json")))
	if len(documents) < 7 {
		t.Fatalf("found only %v", documents)
	}
	for _, document := range documents {
		for saved, save := range map[string]func(string) string{
			"as written":   func(s string) string { return s },
			"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(filepath.Base(filepath.Dir(document))+"/"+saved, func(t *testing.T) {
				dir := t.TempDir()
				for name, text := range files(filepath.Dir(document)) {
					write(filepath.Join(dir, name), save(text))
				}
				r, source := newRig(t).start(), files(dir)
				imported, err := r.Import(t.Context(), agentd.ImportRequest{Dir: dir})
				if err != nil {
					t.Fatal(err)
				}
				r.restart()
				wantSigns(t, r, read(document))
				_, err = r.Import(t.Context(), agentd.ImportRequest{Dir: dir, Name: "again"})
				wantCode(t, err, agentd.CodeExists, "nothing was changed")
				if !maps.Equal(files(dir), source) {
					t.Error("the source changed")
				}
				wantNoKey(t, source, fmt.Sprint(files(r.config.Home), imported, err))
			})
		}
	}
}

// wantNoKey searches text for the passphrase and for each key of a folder.
func wantNoKey(t *testing.T, folder map[string]string, text string) {
	t.Helper()
	forms := []string{passphrase, "AGE-SECRET-KEY"}
	for _, file := range folder {
		key, err := did.ParsePrivateKey([]byte(file))
		if err != nil {
			continue
		}
		secret := key.Secret()
		forms = append(forms, string(secret), hex.EncodeToString(secret), fmt.Sprintf("%X", secret), base58.Encode(secret))
		for shift := range 3 { // as base64 has it at any offset, in PEM for one
			forms = append(forms, base64.StdEncoding.EncodeToString(secret[shift:])[:16], base64.URLEncoding.EncodeToString(secret[shift:])[:16])
		}
	}
	if len(forms) == 2 {
		t.Fatal("the folder has no key to search for")
	}
	for _, form := range forms {
		if strings.Contains(text, form) {
			t.Errorf("%q is in the clear", form)
		}
	}
}

func TestImportRefusals(t *testing.T) {
	source := files(testenv.Data(t, "vectors/identities/python-e1"))
	document, key := source["did.json"], source["key-1_private.pem"]
	stranger := read(testenv.Data(t, "vectors/identities/go-k1/key-1_private.pem"))
	r := newRig(t).start()
	for want, folder := range map[string]map[string]string{
		"holds no did.json":      {"a.pem": key, "._did.json": document},
		"several documents":      {"a.did.json": document, "DID.JSON": document, "a.pem": key},
		"no .pem or .key file":   {"did.json": document},
		"does not list this key": {"did.json": document, "a.pem": stranger},
		"PEM block is damaged":   {"did.json": document, "a.pem": strings.ReplaceAll(key, "\n", " ")},
		"limit of 64 KiB":        {"did.json": document, "a.pem": strings.Repeat(key, 1000)},
		"malformed DID document": {"did.json": key, "a.pem": key},
		"bad document proof":     {"did.json": strings.Replace(document, "{", `{"added":1,`, 1), "a.pem": key},
	} {
		dir := t.TempDir()
		for name, text := range folder {
			write(filepath.Join(dir, name), text)
		}
		_, err := r.Import(t.Context(), agentd.ImportRequest{Dir: dir})
		wantCode(t, err, agentd.CodeBadRequest, want)
		wantNoKey(t, map[string]string{"a": key, "b": stranger}, fmt.Sprint(err, files(r.config.Home)))
	}
	wantCode(t, errOf(r.Import(t.Context(), agentd.ImportRequest{Dir: "here"})), agentd.CodeBadRequest, "absolute")
	if _, err := os.Stat(r.path("state.json")); err == nil {
		t.Error("something was imported")
	}
}
