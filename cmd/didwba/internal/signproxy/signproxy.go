// Package signproxy signs the requests of local programs, and forwards them to
// one origin. Call [New], serve the result, and hand out [Proxy.BaseURL].
package signproxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// Config describes a proxy. Origin, Signer, Base, MaxBody and Logger are required.
type Config struct {
	Origin wire.Origin
	Signer signer.Signer
	Mode   signer.Mode
	// Grant, if set, is [agentd.Client.OwnGrant] of the socket that Signer uses.
	Grant func(context.Context) (agentd.Grant, error)
	// Base sends the signed requests.
	Base http.RoundTripper
	// Resolver walks the chain after a 409.
	Resolver *resolver.Resolver
	// MaxBody bounds a request's body, which is held in memory for its digest.
	MaxBody int64
	// OnSocket says that a Unix socket's mode keeps others out, in place of a secret.
	OnSocket bool
	Logger   *slog.Logger
}

// A Proxy is an [http.Handler].
type Proxy struct {
	config    Config
	secret    string // "" on a socket
	transport *signer.Transport
	buffers   relay.BufferPool
}

// New returns a proxy with a new secret.
func New(c Config) *Proxy {
	p := &Proxy{config: c, transport: &signer.Transport{
		Signer: markingSigner{c.Signer}, Base: c.Base, Mode: c.Mode, Resolver: c.Resolver,
		OnLegacy: func(origin string) {
			c.Logger.Warn("falling back to the legacy header, which covers neither method, path nor body", "origin", origin)
		},
	}}
	if !c.OnSocket {
		p.secret = rand.Text()
	}
	return p
}

// BaseURL returns what a program that reaches the proxy at host uses in place of the origin.
func (p *Proxy) BaseURL(host string) string {
	return strings.TrimSuffix("http://"+host+"/"+p.secret, "/")
}

// An exchange is one request, with what its log line will say.
type exchange struct {
	*Proxy
	w      http.ResponseWriter
	r      *http.Request
	target string // set once it is known to be free of the secret
	status int
	fault  *verifier.Refusal
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := &exchange{Proxy: p, w: w, r: r}
	defer e.report(time.Now()) // a response that breaks off ends in a panic

	if e.isExit() {
		e.exit()
		return
	}

	if refusal := e.serve(); refusal != nil {
		e.fail(refusal)
	}
}

// serve forwards the request, or returns why it does not.
func (e *exchange) serve() *verifier.Refusal {
	target, refusal := e.admit(e.r)
	if refusal != nil {
		return refusal
	}
	e.target = target

	to, ok := relay.URL(e.config.Origin, target)
	if !ok || strings.Contains(target, "#") {
		return badRequest("the request's target cannot be passed on as it is; send a percent-encoded path")
	}

	body, refusal := e.readBody(e.w, e.r)
	if refusal != nil {
		return refusal
	}

	if refusal := e.checkMethodField(body); refusal != nil {
		return refusal
	}

	e.forward(to, body)

	return nil
}

func (p *Proxy) readBody(w http.ResponseWriter, r *http.Request) (body []byte, _ *verifier.Refusal) {
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= p.config.MaxBody {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, p.config.MaxBody))
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refuse(http.StatusRequestEntityTooLarge, "body_too_large", fmt.Sprintf("the body is above this proxy's --max-body of %d bytes", p.config.MaxBody))
	} else if err != nil {
		return nil, badRequest("the request's body broke off")
	}
	if p.secret != "" && bytes.Contains(body, []byte(p.secret)) {
		return nil, secretWithin("body")
	}
	return body, nil
}

func (e *exchange) forward(to *url.URL, body []byte) {
	defer dropTokens(e.w.Header()) // by now these are the trailers
	(&httputil.ReverseProxy{
		Transport: e.transport, BufferPool: &e.buffers,
		ErrorLog: slog.NewLogLogger(e.config.Logger.Handler(), slog.LevelWarn),
		Rewrite: func(pr *httputil.ProxyRequest) {
			out := pr.Out
			out.URL, out.Host, out.TransferEncoding, out.Trailer = to, "", nil, nil
			out.Body = io.NopCloser(bytes.NewReader(body))
			e.editRequest(out.Header)
			relay.SendOnce(out.Header)
		},
		ModifyResponse: func(resp *http.Response) error {
			e.status = resp.StatusCode
			e.w.Header()["Content-Type"] = nil // or net/http would guess one that the service left out
			e.editResponse(resp)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { e.fail(e.failure(err)) },
	}).ServeHTTP(tokenFilter{e.w}, e.r)
}

// A signingError tells the daemon's failures from the origin's.
type signingError struct{ error }

func (e signingError) Unwrap() error { return e.error }

type markingSigner struct{ signer.Signer }

func (s markingSigner) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	signed, err := s.Signer.Sign(ctx, r)
	if err != nil {
		err = signingError{err}
	}
	return signed, err
}

// failure gives the whole cause, since the caller acts for the proxy's owner.
func (p *Proxy) failure(err error) *verifier.Refusal {
	_, unsigned := errors.AsType[signingError](err)
	switch code := agentd.CodeOf(err); {
	case code == agentd.CodeForbidden || code == agentd.CodeNotApproved || code == agentd.CodeLocked:
		return refuse(http.StatusForbidden, verifier.Code(code), "the daemon refused to sign: "+err.Error())
	case errors.Is(err, signer.ErrInvalidRequest):
		return badRequest(err.Error())
	case unsigned && !errors.Is(err, context.Canceled):
		return refuse(http.StatusServiceUnavailable, "cannot_sign", err.Error())
	}
	return relay.Failure(err, fmt.Sprintf("%s did not answer: %v", p.config.Origin, err))
}

func (e *exchange) fail(fault *verifier.Refusal) {
	e.status, e.fault = fault.Status, fault
	fault.Write(e.w)
}

// report writes the request's one log line, with no secret and no query.
func (e *exchange) report(start time.Time) {
	const maxLogged = 1 << 10
	clip := func(s string) string { return s[:min(len(s), maxLogged)] }
	attrs := []slog.Attr{slog.Int("status", e.status)}
	if e.target != "" {
		path, _, _ := strings.Cut(e.target, "?")
		path, _, _ = strings.Cut(path, "#")
		attrs = append(attrs, slog.String("method", clip(e.r.Method)), slog.String("path", clip(path)))
	}
	if e.fault != nil {
		attrs = append(attrs, slog.String("code", string(e.fault.Code)), slog.String("cause", clip(e.fault.Reason())))
	}
	e.config.Logger.LogAttrs(e.r.Context(), slog.LevelInfo, "request", append(attrs, slog.Duration("took", time.Since(start)))...)
}
