package client

import (
	"bytes"
	"cmp"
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

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
)

// MaxResultSize bounds an answer, streamed or not.
const MaxResultSize = 32 << 20

var errResultSize = fmt.Errorf("the answer is larger than the limit of %d MiB", MaxResultSize>>20)

// Send is how a [Protocol] sends a call. It follows only redirects that stay on the
// origin that was approved, and its error wraps [ErrUnclear] if a request that may
// write had left. Reading the body fails past [MaxResultSize].
func Send(hc *http.Client, req *http.Request, effect Effect) (*http.Response, error) {
	sender, origin := *hc, wire.OriginOf(req.URL)
	sender.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if wire.OriginOf(next.URL) != origin || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return nil
	}
	var left, http2, unanswered atomic.Bool
	trace := &httptrace.ClientTrace{
		// If a kept HTTP/1 connection breaks, net/http itself repeats a GET, or any
		// request with an Idempotency-Key. Closing the next connection stops that.
		GotConn: func(info httptrace.GotConnInfo) {
			secure, ok := info.Conn.(*tls.Conn)
			if http2.Store(ok && secure.ConnectionState().NegotiatedProtocol == "h2"); effect != Read && unanswered.Load() {
				info.Conn.Close()
			}
		},
		WroteHeaders:         func() { left.Store(true); unanswered.Store(!http2.Load()) },
		GotFirstResponseByte: func() { unanswered.Store(false) },
	}
	unclear := func(err error) error {
		if effect != Read && left.Load() {
			return fmt.Errorf("%w: %w", ErrUnclear, err)
		}
		return err
	}
	resp, err := sender.Do(req.WithContext(httptrace.WithClientTrace(req.Context(), trace))) //nolint:gosec // the caller's client holds the address guard
	if errors.Is(err, net.ErrClosed) {
		return nil, unclear(errors.New("the connection broke before an answer came"))
	} else if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, unclear(wrapped.Err) // the URL holds the arguments
	}
	resp.Body = &boundedBody{resp.Body, MaxResultSize, unclear}
	return resp, nil
}

type boundedBody struct {
	io.ReadCloser
	left    int
	unclear func(error) error
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.left -= n; b.left < 0 {
		err = errResultSize
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.unclear(err)
	}
	return n, err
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
	var text strings.Builder
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: document.MaxSize}) {
		if err != nil {
			return nil, err
		}
		if event.Data == "[DONE]" {
			break
		}
		if event.Data != "" {
			if text.WriteString(event.Data + "\n"); onText != nil {
				onText(event.Data + "\n")
			}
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
