package client

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tmaxmax/go-sse"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/internal/watchdog"
)

// A State says how far a call has come.
type State string

// The states of a call. A [Runner] may leave the state empty, which means Done.
const (
	// Done means that the result is complete.
	Done State = "done"
	// Pending means that the answer comes later. Resume the call with [Result.ID].
	Pending State = "pending"
	// InputRequired means that the agent has a question. Resume the call with the answer.
	InputRequired State = "input-required"
)

// A Result is a site's answer.
type Result struct {
	State State `json:"state"`
	// ID is the value for [Call.Resume].
	ID string `json:"id,omitempty"`
	// Text is all of the text, including what [Call.OnText] has been given.
	Text  string          `json:"text,omitempty"`
	Data  json.RawMessage `json:"data,omitempty"`
	Files []File          `json:"files,omitempty"`
}

// A File is part of a [Result]. It has its content, or else a URL that has not been fetched.
type File struct {
	Name      string `json:"name,omitempty"`
	MediaType string `json:"media_type,omitempty"`
	Content   []byte `json:"content,omitempty"`
	URL       string `json:"url,omitempty"`
}

// ResultOf reads and closes a plain HTTP answer: JSON, text, a stream of events or a file.
// Any status but 2xx gives an [*Error]. onText may be nil.
func ResultOf(resp *http.Response, onText func(string)) (*Result, error) {
	defer resp.Body.Close()

	if !httpstatus.IsSuccess(resp.StatusCode) {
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

	text := bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(text) {
		return &Result{Files: []File{{MediaType: mediaType, Content: body}}}, nil
	}
	if isUsableJSON(text) {
		return &Result{Data: bytes.TrimSpace(text)}, nil
	}

	return &Result{Text: string(text)}, nil
}

// isUsableJSON reports whether text is JSON that is not nested too deeply.
func isUsableJSON(text []byte) bool {
	return json.Valid(text) && document.CheckDepth(text) == nil
}

// readEvents makes each event a line of text, since no protocol says what the events hold.
func readEvents(body io.Reader, onText func(string)) (*Result, error) {
	var timer *watchdog.Watchdog
	if bounded, ok := body.(*boundedBody); ok {
		timer = bounded.watchdog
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

		line := event.Data + "\n"
		text.WriteString(line)
		if onText != nil {
			onText(line)
		}
	}

	return &Result{Text: text.String()}, nil
}
