package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tmaxmax/go-sse"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/watchdog"
)

// MaxResultSize bounds an answer, streamed or not.
const MaxResultSize = 32 << 20

var errResultSize = fmt.Errorf("the answer is larger than the limit of %d MiB", MaxResultSize>>20)

// progressSize is how much of an answer has to arrive to count as progress.
const progressSize = 64 << 10

// Send is how a [Protocol] sends a call. A call is approved for one origin, so a
// redirect to another is the response. Its error wraps [ErrUnclear] if a request that
// may write had left. Reading the body fails past [MaxResultSize].
func Send(hc *http.Client, req *http.Request, effect Effect) (*http.Response, error) {
	const maxRedirects = 5

	sender := crossorigin.Enforce(hc)
	sender.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if crossorigin.Crossed(next) || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}

		return nil
	}

	sent := &dispatch{effect: effect, watchdog: watchdog.From(req.Context())}
	ctx := httptrace.WithClientTrace(req.Context(), sent.trace())

	resp, err := sender.Do(req.WithContext(ctx)) //nolint:gosec // the caller's client holds the address guard
	if err != nil {
		sent.watchdog.Stop()
		return nil, sent.explain(ctx, err)
	}

	// A transport of the caller's own may not have called the trace.
	sent.left.Store(true)
	sent.watchdog.Start()

	explain := func(err error) error { return sent.explain(ctx, err) }
	resp.Body = &boundedBody{ReadCloser: resp.Body, watchdog: sent.watchdog, explain: explain}

	return resp, nil
}

// A dispatch is what is known of one request's way to the site.
type dispatch struct {
	effect   Effect
	watchdog *watchdog.Watchdog

	left, http2, unanswered atomic.Bool
}

func (d *dispatch) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		// The time starts after signing, which may have waited for a person.
		GetConn: func(string) { d.watchdog.Start() },
		GotConn: d.gotConn,
		WroteHeaders: func() {
			d.left.Store(true)
			d.unanswered.Store(!d.http2.Load())
		},
		GotFirstResponseByte: func() { d.unanswered.Store(false) },
	}
}

func (d *dispatch) gotConn(info httptrace.GotConnInfo) {
	secure, isTLS := info.Conn.(*tls.Conn)
	d.http2.Store(isTLS && secure.ConnectionState().NegotiatedProtocol == "h2")

	// If a kept HTTP/1 connection breaks, net/http itself repeats a GET, or any
	// request with an Idempotency-Key. Closing the next connection stops that.
	if d.effect != Read && d.unanswered.Load() {
		info.Conn.Close()
	}
}

// explain gives a failure its real cause, and says if the site may have acted.
func (d *dispatch) explain(ctx context.Context, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL holds the arguments
	}

	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, net.ErrClosed):
		err = errors.New("the connection broke before an answer came")
	}

	if d.effect != Read && d.left.Load() {
		return fmt.Errorf("%w: %w", ErrUnclear, err)
	}

	return err
}

// A boundedBody is an answer that is limited in size, and watched for progress.
type boundedBody struct {
	io.ReadCloser
	watchdog *watchdog.Watchdog
	explain  func(error) error
	size     int
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)

	before := b.size
	b.size += n

	if b.size/progressSize > before/progressSize {
		b.watchdog.Progress()
	}

	if b.size > MaxResultSize {
		err = errResultSize
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}

	return n, err
}

func (b *boundedBody) Close() error {
	b.watchdog.Stop()

	return b.ReadCloser.Close()
}

// ResultOf reads and closes a plain HTTP answer: JSON, text, a stream of events or
// a file. Any status but 2xx gives an [*Error]. onText may be nil.
func ResultOf(resp *http.Response, onText func(string)) (*Result, error) {
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, ErrorOf(resp)
	}
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if mediaType == "text/event-stream" {
		return readEvents(resp.Body, onText)
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	switch text := bytes.TrimPrefix(body, []byte("\ufeff")); {
	case !utf8.Valid(text):
		return &Result{Files: []File{{MediaType: mediaType, Content: body}}}, nil
	case json.Valid(text) && document.CheckDepth(text) == nil:
		return &Result{Data: bytes.TrimSpace(text)}, nil
	default:
		return &Result{Text: string(text)}, nil
	}
}

// readEvents gives each event a line, since no protocol says what they hold.
func readEvents(body io.Reader, onText func(string)) (*Result, error) {
	var timer *watchdog.Watchdog
	if sent, ok := body.(*boundedBody); ok {
		timer = sent.watchdog
	}

	var text strings.Builder

	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: document.MaxSize}) {
		if err != nil {
			return nil, err
		}
		if event.Data == "[DONE]" {
			break
		}
		if event.Data == "" {
			continue
		}

		timer.Progress()
		text.WriteString(event.Data + "\n")

		if onText != nil {
			onText(event.Data + "\n")
		}
	}

	return &Result{Text: text.String()}, nil
}

// ErrorOf reads a failure's reason from the places where sites put it.
func ErrorOf(resp *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status will do
	e := &Error{Status: resp.StatusCode}
	e.RetryAfter, _ = strconv.Atoi(resp.Header.Get("Retry-After"))
	switch text := strings.TrimSpace(string(body)); {
	case resp.StatusCode/100 == 3:
		e.Message = fmt.Sprintf("a redirect to %.200q, which was not followed", resp.Header.Get("Location"))
	case json.Valid(body) && document.CheckDepth(body) == nil:
		e.Data = body
		e.describe(body)
	case !strings.HasPrefix(text, "<"):
		e.Message = fmt.Sprintf("%.500s", strings.ToValidUTF8(text, ""))
	}
	return e
}

func (e *Error) describe(body json.RawMessage) {
	type reason struct {
		Error            json.RawMessage
		Code, Message    string
		Detail, Title    string
		Details          document.List[string]
		ErrorDescription string `json:"error_description"`
		RetryAfter       int    `json:"retry_after"`
	}
	outer := document.Lenient[reason](body)
	inner, word := document.Lenient[reason](outer.Error), document.Lenient[string](outer.Error)
	e.Code, e.RetryAfter = cmp.Or(inner.Code, outer.Code), cmp.Or(e.RetryAfter, outer.RetryAfter)
	if e.Message = cmp.Or(inner.Message, outer.ErrorDescription, outer.Message, outer.Detail, outer.Title); e.Message == "" {
		e.Message = word
	} else {
		e.Code = cmp.Or(word, e.Code)
	}
	if details := strings.Trim(strings.Join(outer.Details, "; "), "; "); details != "" {
		e.Message += " (" + details + ")"
	}
	if e.Message == "" {
		e.Message = fmt.Sprintf("%.500s", body)
	}
}
