package signproxy

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/verifier"
)

// An exchange is one request and its response.
type exchange struct {
	*Proxy
	writer  http.ResponseWriter
	request *http.Request

	// target is the path and query at the origin. It is set only once it is known not to
	// hold the secret, so it is safe to log.
	target  string
	status  int
	refusal *verifier.Refusal
}

// serve forwards the request, or returns the reason why it does not.
func (e *exchange) serve() *verifier.Refusal {
	target, refusal := e.admit(e.request)
	if refusal != nil {
		return refusal
	}
	e.target = target

	destination, ok := relay.URL(e.config.Origin, target)
	if !ok || strings.Contains(target, "#") {
		return badRequest("the request's target cannot be passed on as it is; send a percent-encoded path")
	}

	body, refusal := e.readBody()
	if refusal != nil {
		return refusal
	}

	if refusal := e.checkMethodField(body); refusal != nil {
		return refusal
	}

	e.forward(destination, body)

	return nil
}

// readBody returns the whole body, unless it is too large or holds the secret.
func (e *exchange) readBody() ([]byte, *verifier.Refusal) {
	if e.request.ContentLength > e.config.MaxBody {
		return nil, bodyTooLarge(e.config.MaxBody)
	}

	body, err := io.ReadAll(http.MaxBytesReader(e.writer, e.request.Body, e.config.MaxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, bodyTooLarge(e.config.MaxBody)
	}
	if err != nil {
		return nil, badRequest("the request's body broke off")
	}

	if e.secret != "" && bytes.Contains(body, []byte(e.secret)) {
		return nil, leaksSecret("body")
	}

	return body, nil
}

// forward signs and sends the request, and copies the response back.
func (e *exchange) forward(destination *url.URL, body []byte) {
	// A service may also send a token in a trailer. ReverseProxy puts trailers in this map
	// after the body, and net/http sends them when the handler returns.
	defer dropTokens(e.writer.Header())

	reverseProxy := &httputil.ReverseProxy{
		Transport:  e.transport,
		BufferPool: &e.buffers,
		ErrorLog:   slog.NewLogLogger(e.config.Logger.Handler(), slog.LevelWarn),

		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.URL = destination
			out.Host = ""
			out.TransferEncoding = nil
			out.Trailer = nil
			out.Body = io.NopCloser(bytes.NewReader(body))

			e.editRequestHeaders(out.Header)
			relay.SendOnce(out.Header)
		},

		ModifyResponse: func(response *http.Response) error {
			e.status = response.StatusCode
			e.editResponseHeaders(response)

			// If the service sent no Content-Type, this keeps net/http from guessing one.
			e.writer.Header()["Content-Type"] = nil

			return nil
		},

		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			e.writeRefusal(e.refusalFor(err))
		},
	}

	reverseProxy.ServeHTTP(tokenFilter{ResponseWriter: e.writer}, e.request)
}

func (e *exchange) writeRefusal(refusal *verifier.Refusal) {
	e.status = refusal.Status
	e.refusal = refusal

	refusal.Write(e.writer)
}

// log writes the request's one log line, which has neither the secret nor the query.
func (e *exchange) log(start time.Time) {
	attrs := []slog.Attr{slog.Int("status", e.status)}

	if e.target != "" {
		path, _, _ := strings.Cut(e.target, "?")
		path, _, _ = strings.Cut(path, "#")
		attrs = append(attrs, slog.String("method", truncate(e.request.Method)), slog.String("path", truncate(path)))
	}

	if e.refusal != nil {
		cause := truncate(e.refusal.Reason())
		attrs = append(attrs, slog.String("code", string(e.refusal.Code)), slog.String("cause", cause))
	}

	attrs = append(attrs, slog.Duration("took", time.Since(start)))
	e.config.Logger.LogAttrs(e.request.Context(), slog.LevelInfo, "request", attrs...)
}

// truncate limits the length of a value in the log.
func truncate(text string) string {
	const maxLogged = 1 << 10

	return text[:min(len(text), maxLogged)]
}
