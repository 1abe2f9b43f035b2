// Command record has Chromium submit each form of forms.txtar, and writes what it sent to chromium.json.
// The tests of package form compare the bridge with that file.
//
// Run it in client/form/testdata:
//
//	go run ../internal/record
package main

import (
	"bytes"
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

// userPage is the page whose script fills in and submits each form as a user would.
//
//go:embed user.html
var userPage string

// A recording is the content of chromium.json.
type recording struct {
	Browser string `json:"browser"`
	// Sent has the submission of each form, by the form's name in the archive.
	Sent map[string]submission `json:"sent"`
}

type submission struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body"`
}

// A recorder is the site that the browser visits. Each form takes three requests: for its input, for its page,
// and its submission.
type recorder struct {
	// finished is called after the last submission.
	finished func()

	mu sync.Mutex
	// remaining starts with the current form.
	remaining []txtar.File
	// pageServed is true once the browser has the current form's page.
	pageServed bool
	sent       map[string]submission
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rec.mu.Lock()
	defer rec.mu.Unlock()

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if len(rec.remaining) == 0 || r.URL.Path == "/favicon.ico" {
		return
	}

	// The first line of a form's file has the operation's id and the input.
	firstLine, page, _ := strings.Cut(string(rec.remaining[0].Data), "\n")
	_, input, _ := strings.Cut(firstLine, " ")

	switch {
	case r.URL.Path == "/user":
		fmt.Fprint(w, userPage)
	case r.URL.Path == "/input":
		fmt.Fprint(w, input)
	case !rec.pageServed:
		rec.pageServed = true
		fmt.Fprint(w, "<!doctype html>"+page)
	default:
		rec.recordSubmission(r)
	}
}

// recordSubmission keeps the submission of the current form, and goes on to the next form.
func (rec *recorder) recordSubmission(r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A body that is cut short will fail the tests' comparison.
	rec.sent[rec.remaining[0].Name] = submission{Method: r.Method, URL: r.RequestURI, Body: string(body)}

	rec.remaining = rec.remaining[1:]
	rec.pageServed = false
	if len(rec.remaining) == 0 {
		rec.finished()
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

	ctx, stopBrowser := context.WithTimeout(context.Background(), time.Minute)
	defer stopBrowser()

	version, err := exec.CommandContext(ctx, "chromium", "--version").Output()
	if err != nil {
		return err
	}

	site := &recorder{finished: stopBrowser, remaining: archive.Files, sent: map[string]submission{}}
	server := httptest.NewServer(site)
	browserErr := runBrowser(ctx, server.URL+"/user")
	server.Close()

	// The browser is always ended by a signal, so its error matters only if it did not get through the forms.
	if len(site.remaining) > 0 {
		return errors.Join(fmt.Errorf("the browser did not submit %s", site.remaining[0].Name), browserErr)
	}

	return writeRecording(recording{Browser: strings.TrimSpace(string(version)), Sent: site.sent})
}

// runBrowser shows a page in Chromium until ctx ends. The browser has a fresh profile, and resolves no host name.
func runBrowser(ctx context.Context, url string) error {
	profile, err := os.MkdirTemp("", "record")
	if err != nil {
		return err
	}
	defer os.RemoveAll(profile)

	//nolint:gosec // The folder and the URL are this program's own.
	browser := exec.CommandContext(ctx, "chromium",
		"--headless",
		"--no-sandbox",
		"--lang=en-US",
		"--user-data-dir="+profile,
		"--no-proxy-server",
		"--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		url,
	)
	browser.Cancel = func() error { return browser.Process.Signal(os.Interrupt) }

	return browser.Run()
}

func writeRecording(result recording) error {
	var text bytes.Buffer

	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(result); err != nil {
		return err
	}

	return os.WriteFile("chromium.json", text.Bytes(), 0o644) //nolint:gosec // The file is public test data.
}
