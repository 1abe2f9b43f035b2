// Command record has Chromium submit each form of forms.txtar, and writes what it
// sent to chromium.json. Run it in client/form/testdata: go run ../internal/record
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed user.html
var user string

type sent struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body"`
}

// A recorder takes each form in three requests: its input, its page, its submission.
type recorder struct {
	mu     sync.Mutex
	forms  []txtar.File
	served bool
	sent   map[string]sent
	done   context.CancelFunc
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if len(rec.forms) == 0 || r.URL.Path == "/favicon.ico" {
		return
	}
	first, page, _ := strings.Cut(string(rec.forms[0].Data), "\n")
	switch {
	case r.URL.Path == "/user":
		fmt.Fprint(w, user)
	case r.URL.Path == "/input":
		_, input, _ := strings.Cut(first, " ")
		fmt.Fprint(w, input)
	case !rec.served:
		rec.served = true
		fmt.Fprint(w, "<!doctype html>"+page)
	default:
		body, _ := io.ReadAll(r.Body) // a short one fails the comparison
		rec.sent[rec.forms[0].Name] = sent{r.Method, r.RequestURI, string(body)}
		if rec.forms, rec.served = rec.forms[1:], false; len(rec.forms) == 0 {
			rec.done()
		}
	}
}

func main() {
	if err := record(); err != nil {
		log.Fatal(err)
	}
}

func record() error {
	archive, err := txtar.ParseFile("forms.txtar")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	version, err := exec.CommandContext(ctx, "chromium", "--version").Output()
	if err != nil {
		return err
	}
	profile, err := os.MkdirTemp("", "record")
	if err != nil {
		return err
	}
	defer os.RemoveAll(profile)
	rec := &recorder{forms: archive.Files, sent: map[string]sent{}, done: cancel}
	server := httptest.NewServer(rec)
	//nolint:gosec // our own server and folder
	browser := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--lang=en-US", "--user-data-dir="+profile, "--no-proxy-server",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", server.URL+"/user")
	browser.Cancel = func() error { return browser.Process.Signal(os.Interrupt) }
	err = browser.Run()
	server.Close()
	if len(rec.forms) > 0 {
		return errors.Join(fmt.Errorf("the browser did not submit %s", rec.forms[0].Name), err)
	}
	file, err := os.Create("chromium.json")
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return errors.Join(encoder.Encode(struct {
		Browser string          `json:"browser"`
		Sent    map[string]sent `json:"sent"`
	}{strings.TrimSpace(string(version)), rec.sent}), file.Close())
}
