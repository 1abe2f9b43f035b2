package signer_test

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A stage is a signing client, and TLS servers that note what each request
// proved, as judged by the real verifier.
type stage struct {
	*testing.T
	agent     *verifiertest.Agent
	cert      *loopback.Certificate
	transport *signer.Transport
	client    *http.Client

	mu   sync.Mutex
	seen []string
}

func newStage(t *testing.T) *stage {
	s := &stage{T: t, agent: verifiertest.NewAgent("agents.test/alice"), cert: must(loopback.NewCertificate())}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig.RootCAs, base.Proxy = s.cert.Pool(), nil
	s.transport = &signer.Transport{Signer: s.agent, Base: base}
	s.client = &http.Client{Transport: s.transport}
	t.Cleanup(s.client.CloseIdleConnections)
	return s
}

func (s *stage) serve(next http.HandlerFunc) string {
	server := must(s.cert.Serve(func(url string) (http.Handler, error) {
		v, err := verifier.New(verifier.Config{
			Origins: []string{url}, Authorize: verifier.AnyCaller, Resolver: s.agent,
			AllowLegacy: true, Logger: slog.New(slog.DiscardHandler),
		})
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r, proof := judge(v, r)
			s.mu.Lock()
			s.seen = append(s.seen, proof)
			s.mu.Unlock()
			next(w, r)
		}), err
	}))
	s.Cleanup(server.Close)
	return server.URL
}

// judge names a request's credentials. "@N" marks a challenge's nonce.
func judge(v *verifier.Verifier, r *http.Request) (*http.Request, string) {
	authorization, input := r.Header.Get("Authorization"), r.Header.Get("Signature-Input")
	if input+r.Header.Get("Signature") == "" && !strings.HasPrefix(authorization, "DIDWba") {
		return r, cmp.Or(strings.TrimPrefix(authorization, "Bearer "), "bare")
	}
	verified, refusal := v.Verify(r)
	if refusal != nil {
		return r, refusal.Detail
	}
	caller, _ := verifier.CallerFrom(verified.Context())
	proof := string(caller.Via)
	if _, nonce, ok := strings.Cut(input+authorization, `nonce="server-`); ok {
		proof += "@" + nonce[:1]
	}
	if input != "" && authorization != "" {
		proof += "+" + authorization
	}
	return verified, proof
}

// want checks what the servers have seen since the last call.
func (s *stage) want(proofs string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.seen, " "); got != proofs {
		s.Errorf("the servers saw %q, want %q", got, proofs)
	}
	s.seen = nil
}

// post returns the final status and body.
func (s *stage) post(url, authorization string) string {
	r := must(http.NewRequest(http.MethodPost, url, strings.NewReader("payload")))
	if authorization != "" {
		r.Header.Set("Authorization", authorization)
	}
	return s.do(r)
}

func (s *stage) do(r *http.Request) string {
	resp, err := s.client.Do(r)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	return fmt.Sprintf("%d %s", resp.StatusCode, must(io.ReadAll(resp.Body)))
}

// A reply is a status, then lines: "Name: value" is a header, any other the body.
type reply string

// script plays the replies in order, and then answers 200.
func script(replies ...reply) http.HandlerFunc {
	var played atomic.Int32
	return func(w http.ResponseWriter, _ *http.Request) {
		i := int(played.Add(1)) - 1
		if i >= len(replies) {
			return
		}
		status, body := 0, ""
		must(fmt.Sscan(string(replies[i]), &status))
		for _, line := range strings.Split(string(replies[i]), "\n")[1:] {
			if name, value, ok := strings.Cut(line, ": "); ok {
				w.Header().Add(name, value)
			} else {
				body = line
			}
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

const (
	challenge  reply = "401\nWWW-Authenticate: "
	nonce1           = challenge + `DIDWba error="invalid_nonce", nonce="server-1"`
	nonce2           = challenge + `DIDWba error="invalid_nonce", nonce="server-2"`
	onlyLegacy       = challenge + `DIDWba error="invalid_request"`
	issue      reply = "200\nAuthentication-Info: access_token=\"tok\", token_type=\"Bearer\", expires_in=3600"
)
