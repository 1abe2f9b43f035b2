package daemon

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

func TestGrantLimits(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	alice := r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{Allow: []string{" HTTPS://API.example.com:443/v1", "https://b.example.com:8443"}, Methods: []string{"get", " Post "}})
	for request, refusal := range map[string]string{
		"GET " + origin + "/v1/a?b=/../c":         "",
		"POST https://b.example.com:8443/x":       "",
		"DELETE " + origin + "/v1":                "method is outside",
		"get " + origin + "/v1":                   "method is outside",
		"GET " + origin + "/v10":                  "URL is outside",
		"GET " + origin + "/v1/../x":              "URL is outside",
		"GET " + origin + "/v1/..%2Fx":            "URL is outside",
		"GET " + origin + ":4430/v1":              "URL is outside",
		"GET https://b.example.com/x":             "URL is outside",
		"GET " + origin + "@other.example.com/v1": "user name",
	} {
		method, url, _ := strings.Cut(request, " ")
		_, err := guest.Sign(ctx, signer.Request{Method: method, URL: url})
		if refusal == "" {
			wantIs(t, err, nil)
		} else {
			wantCode(t, err, agentd.CodeForbidden, refusal)
		}
	}
	wantCode(t, errOf(guest.Sign(ctx, signer.Request{Method: http.MethodGet, URL: origin + "/v1", Legacy: true})), agentd.CodeForbidden, "legacy")
	_, legacy := r.grant(agentd.Terms{Legacy: true})
	wantSigns(t, legacy, alice.Document)
}

func TestRefusedGrantChangesNothing(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	first, guest := r.grant(agentd.Terms{})

	dir := testenv.ShortDir(t)
	write(filepath.Join(dir, "file"), "")
	busy := testenv.Must(net.Listen("unix", filepath.Join(dir, "busy")))
	defer busy.Close()

	for want, spoil := range map[string]func(*agentd.Terms){
		"absolute":           func(t *agentd.Terms) { t.Socket = "g.sock" },
		"has that socket":    func(t *agentd.Terms) { t.Socket = first.Socket },
		"another process":    func(t *agentd.Terms) { t.Socket = busy.Addr().String() },
		"is not a socket":    func(t *agentd.Terms) { t.Socket = filepath.Join(dir, "file") },
		"needs a URL":        func(t *agentd.Terms) { t.Allow = nil },
		"no wildcard":        func(t *agentd.Terms) { t.Allow = []string{origin + "/*"} },
		"not an HTTP method": func(t *agentd.Terms) { t.Methods = []string{"GET,POST"} },
		"expired already":    func(t *agentd.Terms) { t.Expires = time.Now() },
		"Unix account":       func(t *agentd.Terms) { t.UID = new(-1) },
		"all or writes":      func(t *agentd.Terms) { t.Approve = "some" },
		"at most 300":        func(t *agentd.Terms) { t.ApprovalSeconds = 301 },
		"no identity":        func(t *agentd.Terms) { t.Identity = "bob" },
	} {
		terms := agentd.Terms{Socket: filepath.Join(dir, "g.sock"), Allow: []string{origin}}
		spoil(&terms)
		if _, err := r.Grant(t.Context(), terms); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	r.wantGrants(first)
	wantIs(t, errOf(guest.Sign(t.Context(), get)), nil)
}

func (r *rig) wantGrants(want ...agentd.Grant) {
	r.t.Helper()
	if got := testenv.Must(r.Grants(r.t.Context())); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		r.t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGrantReachesNoOwnerRoute(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{})
	// From the source, so that a new route is tried too.
	routes := regexp.MustCompile(`"(GET|POST) (/v1/[^"]+)"`).FindAllStringSubmatch(read("routes.go"), -1)
	transport := &http.Transport{Dial: func(_, _ string) (net.Conn, error) { return net.Dial("unix", g.Socket) }, DisableKeepAlives: true}
	tried := 0
	for _, route := range routes {
		if name := route[0]; name != `"POST /v1/sign"` && name != `"GET /v1/identity"` && name != `"GET /v1/grant"` {
			tried++
			response := testenv.Must(transport.RoundTrip(testenv.Must(http.NewRequest(route[1], "http://agentd"+route[2], nil))))
			response.Body.Close()
			if response.StatusCode != http.StatusForbidden {
				t.Errorf("%s: %s", name, response.Status)
			}
		}
	}
	if logged := len(r.events(agentd.LogQuery{Identity: "alice", Grant: g.ID, Refused: true})); tried < 18 || logged != tried {
		t.Errorf("%d tried, %d logged", tried, logged)
	}
}

func TestGrantShowsNothingElse(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	alice, bob := r.create("example.com/alice"), r.create("example.com/bob")
	testenv.Check(r.SetPublication(ctx, "alice", agentd.Publication{Dir: r.config.Home}))
	g, guest := r.grant(agentd.Terms{Identity: alice.DID.String()})
	alice.Store = ""
	if !reflect.DeepEqual(testenv.Must(guest.Identity(ctx)), alice) {
		t.Error("the guest sees more than the public identity")
	}
	if own := testenv.Must(guest.OwnGrant(ctx)); own.ID != g.ID || own.Socket != "" {
		t.Errorf("got %+v", own)
	}
	for _, name := range []string{"bob", bob.DID.String(), "absent"} {
		for _, err := range []error{errOf(r.through(g.Socket, name).Identity(ctx)), errOf(r.through(g.Socket, name).Sign(ctx, get))} {
			if agentd.CodeOf(err) != agentd.CodeForbidden || err.Error() != "this grant signs only as alice" {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestGrantExpires(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	r.create("example.com/alice")
	_, later := r.grant(agentd.Terms{Expires: time.Now().Add(time.Hour)})
	wantIs(t, errOf(later.Sign(ctx, get)), nil)
	kept := testenv.Must(r.Grants(ctx))
	g, guest := r.grant(agentd.Terms{Expires: time.Now().Add(time.Second), Approve: agentd.ApproveAll})
	wantCode(t, errOf(guest.Sign(ctx, get)), agentd.CodeForbidden, "expired") // while it waits
	wantCode(t, errOf(guest.Sign(ctx, get)), agentd.CodeForbidden, "expired")
	r.wantGrants(kept...)
	_, next := r.grant(agentd.Terms{Socket: g.Socket})
	wantIs(t, errOf(next.Sign(ctx, get)), nil)
}

func TestRevokeAndRestart(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	alice := r.create("example.com/alice")
	kept, guest := r.grant(agentd.Terms{Legacy: true})
	g, revoked := r.grant(agentd.Terms{})
	open := testenv.Must(net.Dial("unix", g.Socket))
	defer open.Close()
	fmt.Fprint(open, "POST /v1/sign HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
	wantIs(t, errOf(revoked.Sign(ctx, get)), nil)

	testenv.Check(r.Revoke(ctx, " "+strings.ToUpper(g.ID)))
	testenv.Check(open.SetReadDeadline(time.Now().Add(5 * time.Second)))
	if text, err := io.ReadAll(open); len(text) > 0 || os.IsTimeout(err) {
		t.Errorf("an open connection got %q, %v", text, err)
	}
	wantCode(t, r.Revoke(ctx, g.ID), agentd.CodeNotFound, g.ID)
	for range 2 {
		wantIs(t, errOf(revoked.Sign(ctx, get)), agentd.ErrNotRunning)
		wantSigns(t, guest, alice.Document)
		r.wantGrants(kept)
		r.restart()
	}
}

func TestBlockedGrantDoesNotStopTheDaemon(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{})
	testenv.Check(r.Stop(t.Context()))
	write(g.Socket, "mine")
	if got := testenv.Must(r.start().Grants(t.Context())); !strings.Contains(got[0].Problem, "not a socket") {
		t.Errorf("got %+v", got)
	}
	testenv.Check(r.Revoke(t.Context(), g.ID))
	if read(g.Socket) != "mine" {
		t.Error("the file changed")
	}
}

func TestNoTokenIsKeptThroughAGrant(t *testing.T) {
	r := newRig(t).start()
	doc := testenv.Must(did.ParseDocument([]byte(r.create("example.com/alice").Document)))
	server := httptest.NewUnstartedServer(nil)
	url := "http://" + server.Listener.Addr().String()
	var byToken atomic.Int32
	server.Config.Handler = testenv.Must(verifier.New(verifier.Config{
		Origins: []string{url}, Authorize: verifier.AnyCaller, TokenLifetime: time.Hour,
		Resolver: &verifiertest.Agent{DID: doc.ID(), Document: doc},
	})).Middleware(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Signature") == "" {
			byToken.Add(1)
		}
	}))
	server.Start()
	defer server.Close()
	_, guest := r.grant(agentd.Terms{Allow: []string{url + "/v1"}})
	for s, want := range map[*agentd.Client]int32{r.Client: 2, guest: 0} {
		client := signer.NewClient(s)
		for range 3 {
			response := testenv.Must(client.Get(url + "/v1"))
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Fatal(response.Status)
			}
		}
		if got := byToken.Swap(0); got != want {
			t.Errorf("%d of 3 requests came with a token, want %d", got, want)
		}
	}
}

// version1Grants returns the fixture's state, with its sockets in r's home.
func (r *rig) version1Grants() string {
	home := strings.TrimSuffix(string(testenv.Must(json.Marshal(r.config.Home))), `"`)

	return strings.ReplaceAll(read("testdata/state-v1-grants.json"), `"/run/didwba`, home)
}

// The fixture is what users' homes hold. Add others, and never change it.
func TestVersion1Grants(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	testenv.Check(os.CopyFS(r.config.Home, os.DirFS("testdata/home-v1")))
	write(r.path("state.json"), r.version1Grants())
	write(r.path("keys/LOOSE.key.age"), "left by a crash")
	r.start()
	created := time.Date(2026, 12, 25, 20, 0, 0, 0, time.UTC)
	r.wantGrants(agentd.Grant{ID: "0a1b2c3d", Created: created, Terms: agentd.Terms{
		Identity: "k1", Socket: r.config.Home + "/a.sock", Allow: []string{origin + "/v1"}, Methods: []string{"GET", "POST"},
		Expires: created.AddDate(900, 0, 0), UID: new(1001), Legacy: true, Approve: agentd.ApproveWrites, ApprovalSeconds: 30,
	}})
	guest := r.through(r.path("a.sock"), "")
	wantIs(t, errOf(guest.Sign(ctx, signer.Request{Method: http.MethodGet, URL: origin + "/v1"})), nil)
	wantCode(t, errOf(guest.Sign(ctx, get)), agentd.CodeForbidden, "outside")
	wantIs(t, errOf(r.through(r.path("expired.sock"), "").Sign(ctx, get)), agentd.ErrNotRunning)
	eventually(t, "the loose key to go", func() bool { return os.IsNotExist(errOf(os.Stat(r.path("keys/LOOSE.key.age")))) })
}

func TestGrantsAreBounded(t *testing.T) {
	r, dir := newRig(t).start(), testenv.ShortDir(t)
	r.create("example.com/alice")
	grant := func(n int) error {
		return errOf(r.Grant(t.Context(), agentd.Terms{Allow: []string{origin}, Socket: filepath.Join(dir, strconv.Itoa(n))}))
	}
	for n := range 256 {
		wantIs(t, grant(n), nil)
	}
	wantCode(t, grant(256), agentd.CodeBadRequest, "the limit")
}

func TestAGuestsConnectionsAreBounded(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	g, _ := r.grant(agentd.Terms{})
	answered := 0
	for range 513 {
		conn := testenv.Must(net.Dial("unix", g.Socket))
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: agentd\r\n\r\n") // the read tells
		if _, err := conn.Read(make([]byte, 1)); err == nil {
			answered++
		}
	}
	if answered != 512 {
		t.Errorf("%d connections were served", answered)
	}
	r.create("example.com/bob") // the owner is not kept out
}
