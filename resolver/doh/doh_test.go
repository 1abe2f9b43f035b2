package doh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

// No address in these tests is dialled.
var names = testenv.DNS{
	"both.test":     {Addrs: []string{"::1", "127.0.0.1"}},
	"four.test":     {Addrs: []string{"127.0.0.1"}},
	"six.test":      {Addrs: []string{"::1"}},
	"many.test":     {Addrs: slices.Repeat([]string{"127.0.0.1"}, 500)},
	"alias.test":    {CNAME: "Middle.Test"},
	"middle.test":   {CNAME: "both.test"},
	"dangling.test": {CNAME: "absent.test"},
	"loop.test":     {CNAME: "loop.test"},
	"empty.test":    {},
	"broken.test":   {Fail: true},
}

func client(t *testing.T, handler http.HandlerFunc) *Client {
	cert := testenv.Must(loopback.NewCertificate())
	return testenv.Must(New(" "+testenv.Serve(t, cert, handler).URL+"/secret\r\n", cert.Pool()))
}

// replying answers each query with what edit makes of an empty reply.
func replying(edit func(reply *dns.Msg)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var query, reply dns.Msg
		testenv.Check(query.Unpack(testenv.Must(io.ReadAll(r.Body))))
		edit(reply.SetReply(&query))
		_, _ = w.Write(testenv.Must(reply.Pack()))
	}
}

// wantError checks the error's text, and that its flags tell absence from failure.
func wantError(t *testing.T, c *Client, host, text string, absence error) {
	t.Helper()
	addrs, err := c.LookupIP(t.Context(), host)
	var e *net.DNSError
	if !errors.As(err, &e) || addrs != nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "secret") ||
		e.IsNotFound != (absence != nil) || e.IsTemporary != (absence == nil) || (absence != nil && !errors.Is(err, absence)) {
		t.Errorf("%s: %v, %#v; want %q", host, addrs, err, text)
	}
}

func TestNew(t *testing.T) {
	for _, url := range []string{"", "dns.test", "http://dns.test/", "https:///q", "https://a:secret@dns.test/", "https://dns.test/secret%"} {
		if _, err := New(url, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestLookups(t *testing.T) {
	c := client(t, names.ServeHTTP)
	for host, want := range map[string]string{
		"both.test": "[127.0.0.1 ::1]", "Four.Test.": "[127.0.0.1]", "six.test": "[::1]", "alias.test": "[127.0.0.1 ::1]",
		"many.test": fmt.Sprint(slices.Repeat([]string{"127.0.0.1"}, maxAddressesPerFamily)),
	} {
		if got, err := c.LookupIP(t.Context(), host); fmt.Sprint(got) != want {
			t.Errorf("%s: %v, %v", host, got, err)
		}
	}
	for _, host := range []string{"absent.test", "dangling.test", "", "a..test", strings.Repeat("a", 64) + ".test"} {
		wantError(t, c, host, "no such host", errNoSuchName)
	}
	wantError(t, c, "empty.test", "no address", errNoAddress)
	wantError(t, c, "broken.test", "SERVFAIL", nil)
	wantError(t, c, "loop.test", "loop", nil)
}

func TestBadServers(t *testing.T) {
	for text, handler := range map[string]http.HandlerFunc{
		"HTTP 404":          http.NotFound,
		"HTTP 307":          http.RedirectHandler("/moved", http.StatusTemporaryRedirect).ServeHTTP,
		"not a DNS message": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"larger than":       func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) },
		"REFUSED":           replying(func(m *dns.Msg) { m.Rcode, m.Question = dns.RcodeRefused, nil }),
		"truncated":         replying(func(m *dns.Msg) { m.Truncated = true }),
		"the question":      replying(func(m *dns.Msg) { m.Question[0].Name = "other.test." }),
		"did not answer":    replying(func(m *dns.Msg) { m.Response = false }),
		"SERVFAIL": replying(func(m *dns.Msg) {
			m.Rcode = map[uint16]int{dns.TypeA: dns.RcodeNameError, dns.TypeAAAA: dns.RcodeServerFailure}[m.Question[0].Qtype]
		}),
	} {
		wantError(t, client(t, handler), "a.test", text, nil)
	}
	unrelated := replying(func(m *dns.Msg) { m.Answer = []dns.RR{testenv.Must(dns.NewRR("other.test. A 127.0.0.1"))} })
	wantError(t, client(t, unrelated), "a.test", "no address", errNoAddress)

	other := testenv.Must(loopback.NewCertificate())
	wantError(t, testenv.Must(New(client(t, names.ServeHTTP).url, other.Pool())), "both.test", "certificate", nil)
}

func TestFamiliesAreAskedAtOnceAndOneIsEnough(t *testing.T) {
	var asked sync.WaitGroup
	asked.Add(2)
	c := client(t, replying(func(m *dns.Msg) {
		asked.Done()
		asked.Wait()
		m.Answer = []dns.RR{testenv.Must(dns.NewRR("a.test. AAAA ::1"))}
		if m.Question[0].Qtype == dns.TypeA {
			m.Rcode = dns.RcodeServerFailure
		}
	}))
	if got, err := c.LookupIP(t.Context(), "a.test"); fmt.Sprint(got) != "[::1]" {
		t.Errorf("%v, %v", got, err)
	}
}

func TestSilentServer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := client(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).LookupIP(ctx, "a.test")
	if e := new(net.DNSError); !errors.As(err, &e) || !e.IsTimeout || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%#v", err)
	}
}
