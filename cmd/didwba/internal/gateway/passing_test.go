package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
)

const methodPolicy = `
levels:
  - {name: staff, dids: ["did:wba:staff.test:*"]}
  - {name: guest, dids: ["did:wba:guest.test:*"]}
routes:
  - {path: /open, open: true}
  - {path: /admin, level: staff}
  - {path: /parcels, methods: DELETE, level: staff}
  - {path: /contact, methods: POST, open: true}
`

func reservingDelete(_ *rig, c *Config) { save(c.Policy.File, methodPolicy) }

const (
	formBody      = "Content-Type: application/x-www-form-urlencoded\r\n"
	jsonBody      = "Content-Type: application/json\r\n"
	multipartBody = "Content-Type: multipart/form-data; boundary=edge\r\n"
)

// bodiesAskingFor returns a body of each kind, by its header, with a field of padding before _method.
func bodiesAskingFor(method string, padding int) map[string]string {
	const part = "--edge\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"

	filler := strings.Repeat("x", padding)

	return map[string]string{
		formBody:      "a=" + filler + "&_method=" + method,
		"":            "a=" + filler + "&%5Fmethod=" + method,
		jsonBody:      fmt.Sprintf(`{"a":%q,"_method":%q}`, filler, method),
		multipartBody: fmt.Sprintf(part+part+"--edge--\r\n", "a", filler, "_method", method),
	}
}

func TestSuffixesQueriesAndOddDotsDodgeNoRoute(t *testing.T) {
	r := newRig(t, reservingDelete)

	r.expect(403, r.get(r.guest, "/admin.json"))
	r.expect(200, r.get(r.staff, "/admin.json"))
	r.expect(403, r.head(r.guest, "POST", "/parcels/7?_method=DELETE", "")+"\r\n")
	r.expect(200, r.head(r.staff, "POST", "/parcels/7?_method=DELETE", "")+"\r\n")
	r.expect(401, r.get(nil, "/open/%c0%ae%c0%ae/admin"))
	r.expect(401, r.get(nil, "/open/%EF%BC%8E%EF%BC%8E/admin"))
}

func TestAMethodInASignedBodyDodgesNoRoute(t *testing.T) {
	r := newRig(t, reservingDelete)

	for _, padding := range []int{0, 300 << 10} {
		for header, body := range bodiesAskingFor("delete", padding) {
			r.expect(403, r.head(r.guest, "POST", "/parcels/7", body)+header+sized(body))
			r.expect(200, r.head(r.guest, "POST", "/other", body)+header+sized(body))
			r.expect(200, r.head(r.staff, "POST", "/parcels/7", body)+header+sized(body))
		}

		for header, body := range bodiesAskingFor("put", padding) {
			_, got := r.expect(200, r.head(r.guest, "POST", "/parcels/7", body)+header+sized(body))
			r.equal("the body", got.body, body)
		}
	}
}

func TestAMethodInAnUnsignedBodyDodgesNoRoute(t *testing.T) {
	r := newRig(t, reservingDelete)
	answer, _ := r.expect(200, r.get(r.guest, "/"))
	withToken := r.head(nil, "POST", "/parcels/7", "") + r.bearer(answer) + "\r\n"
	stranger := r.head(nil, "POST", "/contact", "")

	for _, start := range []string{withToken, stranger} {
		for header, body := range bodiesAskingFor("DELETE", 0) {
			r.expect(403, start+header+sized(body))
			r.expect(403, start+header+chunked(body, ""))
		}

		for header, body := range bodiesAskingFor("POST", 200<<10) {
			_, got := r.expect(200, start+header+chunked(body, ""))
			r.equal("the body", got.body, body)
		}

		// A long body has started to flow, so the service sees it break off.
		for header, body := range bodiesAskingFor("DELETE", 200<<10) {
			response, _ := r.open(start + header + sized(body))
			r.equal("the status", response.Status, "403 Forbidden")

			if response.StatusCode == http.StatusForbidden && strings.Contains((<-r.arrivals).body, "DELETE") {
				t.Errorf("with %q, the service got the method", header)
			}
		}
	}
}

func TestForwardAuthPassesNoFormThatCouldDodgeARoute(t *testing.T) {
	r := newRig(t, forwardAuth, reservingDelete)

	for question, want := range map[string]int{
		"/contact\r\n" + formBody:                                   403,
		"/contact\r\n" + jsonBody:                                   403,
		"/contact\r\nContent-Type: image/png\r\n":                   200,
		"/open\r\n" + formBody:                                      200,
		"/open\r\nX_Real_IP: 192.0.2.1\r\n":                         403,
		"/contact\r\nContent-Type: a/b\r\nContent_Type: a/json\r\n": 403,
	} {
		response, _ := r.open("GET / HTTP/1.1\r\nHost: gateway\r\nX-Forwarded-Proto: https\r\n" +
			"X-Forwarded-Host: api.test\r\nX-Forwarded-Method: POST\r\nX-Forwarded-Uri: " + question + "\r\n")
		if response.StatusCode != want {
			t.Errorf("%q got %d, want %d", question, response.StatusCode, want)
		}
	}
}

var claimedByCallers = []string{
	"X-Real-IP", "True-Client-IP", "X-Forwarded-Prefix", "CF-Connecting-IP", "X-Client-IP", "Client-IP",
	"X-Cluster-Client-IP", "Fastly-Client-IP", "X-Forwarded-Port", "X-Forwarded-Ssl", "X-Forwarded-Scheme",
	"X-Forwarded-Client-Cert", "X-SSL-Client-DN", "Client-Cert", "X-Host", "X-Original-Host", "X-Script-Name",
	"Front-End-Https", "X-Url-Scheme", "Remote-User", "X-Forwarded-User", "X-Auth-Request-Email", "X-WEBAUTH-USER",
}

// claimsThatArrive sends each header, and returns those that reach the service.
func (r *rig) claimsThatArrive(names []string) []string {
	var arrived []string

	for _, name := range names {
		_, got := r.expect(200, r.get(nil, "/open?"+name, name+": claimed")) // a new target passes any cache
		if strings.Contains(fmt.Sprint(got.Header), "claimed") {
			arrived = append(arrived, name)
		}
	}

	return arrived
}

func TestOnlyATrustedProxyMaySayWhoCalledAndHow(t *testing.T) {
	var oddSpellings []string
	for _, name := range claimedByCallers {
		oddSpellings = append(oddSpellings, strings.ReplaceAll(name, "-", "_"), strings.ReplaceAll(name, "-", "."))
	}

	neverPassed := append([]string{"Forwarded", "Proxy", "Content_Type", "X_Forwarded_For"}, oddSpellings...)
	honest := []string{"X-Request-Id", "X-Api-Key", "X-User-Id", "X-Client-Id", "X-Hostname-Filter", "api_key"}

	t.Run("a stranger", func(t *testing.T) {
		r := newRig(t, func(_ *rig, c *Config) { c.TrustedProxies = nil })

		r.equal("what arrives", fmt.Sprint(r.claimsThatArrive(claimedByCallers)), "[]")
		r.equal("what arrives", fmt.Sprint(r.claimsThatArrive(neverPassed)), "[]")
		r.equal("what arrives", fmt.Sprint(r.claimsThatArrive(honest)), fmt.Sprint(honest))
	})

	t.Run("a trusted proxy", func(t *testing.T) {
		r := newRig(t)

		r.equal("what arrives", fmt.Sprint(r.claimsThatArrive(claimedByCallers)), fmt.Sprint(claimedByCallers))
		r.equal("what arrives", fmt.Sprint(r.claimsThatArrive(neverPassed)), "[]")
	})
}

// rawService answers requests with no body for as long as answer says so, and otherwise hangs up.
func rawService(answer func(request *http.Request, idle time.Duration) bool) func(*rig, *Config) {
	serve := func(conn net.Conn) {
		defer conn.Close()

		for requests := bufio.NewReader(conn); ; {
			since := time.Now()

			request, err := http.ReadRequest(requests)
			if err != nil || !answer(request, time.Since(since)) {
				return
			}

			fmt.Fprint(conn, "HTTP/1.1 204 No Content\r\nKeep-Alive: timeout=1\r\n\r\n")
		}
	}

	return func(r *rig, c *Config) {
		listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
		r.Cleanup(func() { listener.Close() })
		c.Upstream = testenv.Must(upstream.Parse("http://" + listener.Addr().String()))

		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go serve(conn)
			}
		}()
	}
}

func TestAConnectionIsRetiredBeforeTheServiceGivesItUp(t *testing.T) {
	const pause = 1300 * time.Millisecond

	r := newRig(t, rawService(func(_ *http.Request, idle time.Duration) bool { return idle < pause }))

	r.expect(204, r.head(nil, "POST", "/open", "")+"\r\n")
	time.Sleep(pause + 100*time.Millisecond)
	r.expect(204, r.head(nil, "POST", "/open", "")+"\r\n")
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	var writes atomic.Int64

	r := newRig(t, rawService(func(request *http.Request, _ time.Duration) bool {
		if request.Header.Get("Idempotency-Key")+request.Header.Get("X-Idempotency-Key") == "once" {
			writes.Add(1)
		}

		return request.Method == http.MethodGet
	}))

	for _, header := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		r.expect(204, r.get(nil, "/open"))
		r.expect(502, r.head(nil, "POST", "/open", "")+header+": once\r\n\r\n")
		r.equal("the number of writes", fmt.Sprint(writes.Swap(0)), "1")
	}
}

func TestANewPolicyEndsTheStreamsThatItForbids(t *testing.T) {
	r := newRig(t, reservingDelete)
	resume := make(chan struct{})

	r.routes.HandleFunc("/do/events", func(w http.ResponseWriter, request *http.Request) {
		w.(http.Flusher).Flush()

		select {
		case <-resume:
			fmt.Fprint(w, "still here")
		case <-request.Context().Done():
		}
	})
	r.routes.HandleFunc("/do/socket", func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, err := http.NewResponseController(w).Hijack()
		testenv.Check(err)
		defer conn.Close()

		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(io.Discard, stream) // until the gateway hangs up
	})

	kept, _ := r.open(r.get(r.staff, "/do/events"))
	events, _ := r.open(r.get(r.guest, "/do/events"))
	_, socket := r.open(r.get(r.guest, "/do/socket", "Connection: Upgrade", "Upgrade: websocket"))

	save(r.gateway.config.Policy.File, methodPolicy+"deny: {domains: guest.test}")
	testenv.Check(r.gateway.Reload())

	_, err := io.ReadAll(events.Body)
	r.equal("the end of the events", fmt.Sprint(err), "unexpected EOF")

	_, err = socket.ReadByte()
	r.equal("the end of the socket", fmt.Sprint(err), "EOF")
	r.contains(r.logLine()+r.logLine(), "code=forbidden_did", "new policy")

	close(resume)
	r.equal("the other stream", string(testenv.Must(io.ReadAll(kept.Body))), "still here")
}
