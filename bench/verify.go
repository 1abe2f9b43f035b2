package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// batch makes a round last some milliseconds: short, so that few are disturbed.
const batch = 200

// baseSize is about that of the signature bases here.
const baseSize = 448

// bareVerify is V, the floor. Its time depends on the signature, so it has many.
func bareVerify() side {
	key, messages, signatures := newKey(), make([][]byte, batch), make([][]byte, batch)
	public := key.Public().(ed25519.PublicKey)
	return func() (int, func()) {
		for i := range batch {
			messages[i] = append(make([]byte, baseSize-26), rand.Text()...)
			signatures[i] = ed25519.Sign(key, messages[i])
		}
		return batch, func() {
			for i := range batch {
				if !ed25519.Verify(public, messages[i], signatures[i]) {
					failf("crypto/ed25519 refused its own signature")
				}
			}
		}
	}
}

func newKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	return key
}

// A server is the middleware around a handler that does nothing.
type server struct{ http.Handler }

// server fills in what c leaves out. Refusals are logged to the null device.
func (s *site) server(c verifier.Config) server {
	null := must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	s.cleanup(func() { null.Close() })
	c.Origins, c.Logger = []string{origin}, slog.New(slog.NewTextHandler(null, nil))
	if c.Authorize == nil {
		c.Authorize = verifier.AnyCaller
	}
	if c.Resolver == nil {
		c.Resolver = s.resolver()
	}
	return server{must(verifier.New(c)).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusOK)
	}))}
}

// A sink is a response that costs next to nothing itself.
type sink struct {
	header http.Header
	status int
}

func newSink() *sink { return &sink{header: http.Header{}} }

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) WriteHeader(status int)      { s.status = status }
func (s *sink) Write(p []byte) (int, error) { return len(p), nil }

func (s server) expect(w *sink, r *http.Request, status int) {
	clear(w.header)
	w.status = 0
	if s.ServeHTTP(w, r); w.status != status {
		failf("got status %d, want %d: %v", w.status, status, w.header)
	}
}

// answering is a side of n new requests, which must all get this status.
func (s server) answering(status, n int, next func() *http.Request) side {
	return func() (int, func()) {
		requests, w := repeat(n, next), newSink()
		return n, func() {
			for _, r := range requests {
				s.expect(w, r, status)
			}
		}
	}
}

// admitting is the usual side: signed POSTs of 1 KiB, from callers at random.
func (s server) admitting(callers ...caller) side {
	body := kibibytes(1)
	return s.answering(http.StatusOK, batch, func() *http.Request { return pick(callers).signed(body) })
}

func repeat[T any](n int, next func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = next()
	}
	return all
}

func pick[T any](from []T) T { return from[mathrand.IntN(len(from))] } //nolint:gosec // it spreads load

func verifyRow(l *lab) result {
	s := l.newSite()
	c := l.compare(s.server(verifier.Config{}).admitting(s.caller()), bareVerify())
	ratio, allocations := c[0].over(c[1]), c[0].allocations.median()
	return result{"≤ 1.2 V, ≤ 40 allocations", fmt.Sprintf("%.2f V, %.0f allocations", ratio, allocations),
		ratio <= 1.2 && allocations <= 40, fmt.Sprintf("%s; V is %s", c[0], c[1])}
}

// noncesRow fills the default store as a user would, with requests, which takes a minute.
func noncesRow(l *lab) result {
	const live = 1_000_000
	s := l.newSite()
	alice, full := s.caller(), s.server(verifier.Config{})
	full.expect(newSink(), alice.signed(nil), http.StatusOK)
	start := time.Now()
	perNonce := retained(func() {
		share(runtime.NumCPU(), live, func(int, int) {
			check(l.ctx.Err())
			full.expect(newSink(), alice.signed(nil), http.StatusOK)
		})
	}) / live
	c := l.compare(full.admitting(alice), s.server(verifier.Config{}).admitting(alice))
	if time.Since(start) > verifier.NonceLifetime {
		failf("the first nonces expired before the end: a quieter machine %w", errAbsent)
	}
	ratio := c[0].over(c[1])
	return result{"≤ 1.1 times, ≤ 64 bytes a nonce", fmt.Sprintf("%.2f times, %.0f bytes", ratio, perNonce),
		ratio <= 1.1 && perNonce <= 64, fmt.Sprintf("%s against %s", c[0], c[1])}
}

func didsRow(l *lab) result {
	s := l.newSite()
	callers, r := s.callers(10_000), s.resolver()
	resolveAll(r, callers)
	s.documents.Clear() // a miss in the cache is now a wrong answer
	many := s.server(verifier.Config{Resolver: r})
	c := l.compare(many.admitting(callers...), s.server(verifier.Config{}).admitting(s.caller()))
	ratio := c[0].over(c[1])
	return result{"≤ 1.1 times", fmt.Sprintf("%.2f times", ratio), ratio <= 1.1, fmt.Sprintf("%s against %s", c[0], c[1])}
}

func coresRow(l *lab) result {
	if runtime.NumCPU() < 2 {
		failf("a second core %w", errAbsent)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	s := l.newSite()
	alice, server, body := s.caller(), s.server(verifier.Config{}), kibibytes(1)
	on := func(cores int) side {
		return func() (int, func()) {
			runtime.GOMAXPROCS(cores)
			requests, sinks := repeat(4*batch, func() *http.Request { return alice.signed(body) }), repeat(cores, newSink)
			return len(requests), func() {
				share(cores, len(requests), func(core, i int) { server.expect(sinks[core], requests[i], http.StatusOK) })
			}
		}
	}
	c := l.compare(on(2), on(1))
	ratio := c[1].over(c[0])
	return result{"≥ 1.8 times the rate", fmt.Sprintf("%.2f times", ratio), ratio >= 1.8, c[0].rate() + " against " + c[1].rate()}
}

// policyFile lists n other DIDs and n other routes, beside those that are used.
func policyFile(n int) []byte {
	text := []byte("levels:\n  - name: partner\n    dids:\n")
	for i := range n {
		text = fmt.Appendf(text, "      - did:wba:partner%d.test:agent\n", i)
	}
	text = append(text, "  - {name: public, domains: [localhost]}\ndeny: {domains: [spam.test]}\n"+
		"routes:\n  - {path: /orders, level: public}\n  - {path: /public, open: true}\n"...)
	for i := range n {
		text = fmt.Appendf(text, "  - {path: /partners/%d, level: partner}\n", i)
	}
	return text
}

// bearing is a side of requests with a token, under a policy of a size.
func (s *site) bearing(policySize int) side {
	p := must(policy.New(policy.Config{File: policyFile(policySize)}))
	alice, w := s.caller(), newSink()
	server := s.server(verifier.Config{TokenLifetime: time.Hour, Authorize: p.Authorize, Open: p.Open})
	server.expect(w, alice.signed(nil), http.StatusOK)
	token, body := bearer(w.header), kibibytes(1)
	return server.answering(http.StatusOK, 5*batch, func() *http.Request { return alice.post(token, body) })
}

// bearer returns the header that presents a response's token.
func bearer(response http.Header) http.Header {
	info := must(wire.ParseAuth(response.Get(wire.HeaderAuthInfo)))
	if len(info) == 0 {
		failf("no token was issued")
	}
	return http.Header{wire.HeaderAuthorization: {"Bearer " + info[0].Params["access_token"]}}
}

func tokenRow(l *lab) result {
	c := l.compare(l.newSite().bearing(10), bareVerify())
	ratio := c[0].over(c[1])
	return result{"≤ 0.05 V", fmt.Sprintf("%.3f V", ratio), ratio <= 0.05, fmt.Sprintf("%s, %.0f allocations", c[0], c[0].allocations.median())}
}

func refuseRow(l *lab) result {
	s := l.newSite()
	alice, server, body := s.caller(), s.server(verifier.Config{}), kibibytes(1)
	refusing := func(spoil func(r *http.Request, input []string)) side {
		return server.answering(http.StatusUnauthorized, 2*batch, func() *http.Request {
			r := alice.signed(body)
			spoil(r, r.Header[wire.HeaderSignatureInput])
			return r
		})
	}
	created, hourAgo := regexp.MustCompile(`created=\d+`), "created="+strconv.FormatInt(time.Now().Unix()-3600, 10)
	c := l.compare(bareVerify(),
		// The fault comes last, where it costs most to find.
		refusing(func(_ *http.Request, input []string) { input[0] = strings.TrimSuffix(input[0], `"`) }),
		refusing(func(_ *http.Request, input []string) { input[0] = created.ReplaceAllString(input[0], hourAgo) }),
		refusing(func(r *http.Request, _ []string) { r.Host = "other.test" }))
	malformed, stale, astray := c[1].over(c[0]), c[2].over(c[0]), c[3].over(c[0])
	return result{"≤ 0.15 V", fmt.Sprintf("%.2f, %.2f and %.2f V", malformed, stale, astray),
		max(malformed, stale, astray) <= 0.15, fmt.Sprintf("%s, %s and %s, with the answer and the log line", c[1], c[2], c[3])}
}

func coldRow(l *lab) result {
	const strangers = 10
	s := l.newSite()
	body := kibibytes(1)
	first := s.server(verifier.Config{}).answering(http.StatusOK, strangers, func() *http.Request { return s.caller().signed(body) })
	plain := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.cert.Pool(), MinVersion: tls.VersionTLS12}, DisableKeepAlives: true,
	}}
	get := must(http.NewRequestWithContext(s.ctx, http.MethodGet, s.caller().id.URL(), nil))
	c := l.compare(first, each(strangers, func() {
		resp := must(plain.Do(get)) //nolint:bodyclose // just below
		defer resp.Body.Close()
		must(io.Copy(io.Discard, resp.Body))
	}))
	ratio := c[0].over(c[1])
	return result{"≤ 1.3 times a TLS GET", fmt.Sprintf("%.2f times", ratio), ratio <= 1.3, fmt.Sprintf("%s against %s, on loopback", c[0], c[1])}
}

func signRow(l *lab) result {
	identity := must(did.Create(did.Template{Location: "agents.test/agents/alice"}))
	alice, body := caller{lab: l, signer: must(signer.New(identity.Request))}, kibibytes(1)
	key, base := newKey(), make([]byte, baseSize)
	c := l.compare(each(batch, func() { alice.sign(signer.Digest(body)) }), each(batch, func() { ed25519.Sign(key, base) }))
	ratio := c[0].over(c[1])
	return result{"≤ 1.2 S", fmt.Sprintf("%.2f S", ratio), ratio <= 1.2, fmt.Sprintf("%s, with the digest of 1 KiB; S is %s", c[0], c[1])}
}
