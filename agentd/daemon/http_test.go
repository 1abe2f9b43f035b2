package daemon

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
)

// exchange posts a body as it is, and returns the daemon's refusal, if any.
func exchange(conn net.Conn, route, body string) error {
	defer conn.Close()
	go fmt.Fprintf(conn, "POST /v1/%s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", route, len(body), body)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || response.StatusCode == http.StatusOK {
		return err
	}
	refusal := &agentd.Error{}
	if err := json.NewDecoder(response.Body).Decode(refusal); err != nil {
		return err
	}
	return refusal
}

func (r *rig) post(route, body string) error {
	return exchange(testenv.Must(net.Dial("unix", r.config.Socket)), route, body)
}

var badMessages = []struct{ route, body, want string }{
	{"sign", ``, "not an HTTP method"},
	{"sign", `null`, "not an HTTP method"},
	{"sign", `[]`, "bad message"},
	{"sign", `{"method":`, "unexpected EOF"},
	{"sign", `{}{}`, "text follows"},
	{"sign", `{"body_sha":"AA=="}`, "unknown field"},
	{"sign", `{"body_sha256":"!"}`, "base64"},
	{"sign", `{"method":"GET","url":"https://example.com/","body_sha256":"AA=="}`, "32 bytes"},
	{"sign", `{"method":"GET","url":"https://example.com/\n"}`, "cannot sign"},
	{"sign", `{"method":"GET","url":"https://example.com/","nonce":"a\nb"}`, "nonce"},
	{"sign", strings.Repeat("[", 20000), "depth"},
	{"sign", `{"url":"` + strings.Repeat("a", 1<<20) + `"}`, "limit of 64 KiB"},
	{"sign", `{}` + strings.Repeat(" ", 65<<10), "limit of 64 KiB"},
	{"identities", "\xff\x00", "bad message"},
	{"identities", `{"location":"example.com/../a"}`, "invalid DID"},
	{"publication", `{"dir":"site"}`, "absolute"},
	{"unlock", `{"passphrase":1}`, "bad message"},
}

func TestBadMessages(t *testing.T) {
	r := newRig(t).start()
	alice := r.create("example.com/alice")
	for _, m := range badMessages {
		wantCode(t, r.post(m.route, m.body), agentd.CodeBadRequest, m.want)
	}
	wantCode(t, r.post("export", `{}`), agentd.CodeNotFound, "no route")
	wantSigns(t, r, alice.Document)
}

func TestLargeMessagesAreBounded(t *testing.T) {
	r := newRig(t).start()
	for route, size := range map[string]int{"rotate": 8, "describe/anp": 16, "restore": 96} {
		wantCode(t, r.post(route, strings.Repeat(" ", size<<20+1)), agentd.CodeBadRequest, "limit of "+strconv.Itoa(size)+" MiB")
	}
}

func TestMessageSavedByAnEditor(t *testing.T) {
	r := newRig(t).start()
	wantIs(t, r.post("identities", "\ufeff{\"location\": \"example.com/alice\"}\r\n"), nil)
}

func TestSignIsAsInProcess(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	for url, want := range map[string]error{
		origin + "/?" + strings.Repeat("a&", 15<<10): nil,
		origin + "/" + strings.Repeat("a", 33<<10):   signer.ErrInvalidRequest,
		origin + "/" + strings.Repeat("a", 4<<20):    signer.ErrInvalidRequest,
		origin + "/\xff": signer.ErrInvalidRequest,
		"/relative":      signer.ErrInvalidRequest,
	} {
		wantIs(t, errOf(r.Sign(t.Context(), signer.Request{Method: http.MethodGet, URL: url})), want)
	}
}

func FuzzMessage(f *testing.F) {
	for _, m := range badMessages {
		f.Add(m.body[:min(len(m.body), 200)])
	}
	f.Add(`{"identity":"alice","method":"GET","url":"https://example.com/","legacy":true}`)
	f.Add(`{"location":"example.com/bob","profile":"k1","name":"b","store":"keyring"}`)
	r := newRig(f).start()
	r.daemon.keys.stores[agentd.StoreKeyring] = r.daemon.keys.file // whatever the input, never the user's keyring
	r.create("example.com/alice")
	f.Fuzz(func(t *testing.T, body string) {
		// Not "import", which would read whichever folder the input named.
		for _, route := range []string{"sign", "identities", "publication", "unlock"} {
			err := r.post(route, body)
			if code := agentd.CodeOf(err); err != nil && (code == "" || code == agentd.CodeInternal) {
				t.Errorf("%s: %v", route, err) // a panic shows as a closed connection
			}
		}
	})
}
