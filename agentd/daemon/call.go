package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/textfile"
)

// A call is one request on a socket. Its handler adds to the event what the
// audit log should say.
type call struct {
	*http.Request
	event agentd.Event
}

const (
	actionSign = "sign"
	// unlogged is the action of a route that only reads.
	unlogged = ""
)

func newCall(r *http.Request, action string) *call {
	p := peerOf(r.Context())
	return &call{r, agentd.Event{Action: action, UID: p.uid, PID: p.pid, Grant: p.grant, Identity: p.identity}}
}

// An endpoint adapts a typed function to JSON over HTTP. A GET has no message.
type endpoint[Message, Reply any] struct {
	daemon *Daemon
	action string
	answer func(*call, Message) (Reply, error)
}

func route[Message, Reply any](d *Daemon, action string, answer func(*call, Message) (Reply, error)) http.Handler {
	return endpoint[Message, Reply]{d, action, answer}
}

func (e endpoint[Message, Reply]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := newCall(r, e.action)
	var message Message
	if r.Method != http.MethodGet {
		if err := decode(r.Body, &message, api.Limit(e.action)); err != nil {
			e.daemon.finish(w, c, nil, errorf(agentd.CodeBadRequest, "bad message: %v", err))
			return
		}
	}
	result, err := e.answer(c, message)
	e.daemon.finish(w, c, result, err)
}

// decode refuses unknown members, because ignoring a misspelled "body_sha256"
// would sign something other than what was meant.
func decode(body io.Reader, message any, limit int) error {
	text, err := textfile.ReadFrom(body, "it", int64(limit))
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(message); {
	case errors.Is(err, io.EOF):
		return nil // no body is an empty object
	case err != nil:
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// refuse answers a request that reached no endpoint.
func (d *Daemon) refuse(w http.ResponseWriter, r *http.Request, err error) {
	d.finish(w, newCall(r, unlogged), nil, err)
}

// finish logs a call and then answers it.
func (d *Daemon) finish(w http.ResponseWriter, c *call, result any, err error) {
	if c.event.Action == unlogged && codeOf(err) == agentd.CodeForbidden {
		c.event.Action = "access"
	}
	if c.event.Action != unlogged {
		// A change has happened, logged or not. Key use can still be withheld.
		if errLog := d.record(c.event, err); errLog != nil && err == nil && (c.event.Action == actionSign || c.event.Action == actionBackup) {
			err = fmt.Errorf("refused, because the audit log cannot be written: %w", errLog)
		}
	}
	allowWriting(w)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		code := codeOf(err)
		if code == agentd.CodeInternal {
			d.config.Logger.Error("request failed", "error", err)
		}
		w.WriteHeader(statusOf(code))
		result = &agentd.Error{Code: code, Message: err.Error()}
	}
	_ = newEncoder(w).Encode(result)
}

// record writes an event with its outcome to the audit log.
func (d *Daemon) record(e agentd.Event, outcome error) error {
	e.Time = time.Now().UTC()
	if outcome != nil {
		e.Error, e.Detail = codeOf(outcome), outcome.Error()
	}
	err := d.audit.Append(e, outcome == nil && e.Action != actionSign)
	if err != nil {
		d.config.Logger.Error("cannot write the audit log", "action", e.Action, "error", err)
	}
	return err
}

// allowWriting starts a deadline, so that a client that stops reading loses its
// answer and holds up nobody.
func allowWriting(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(10 * time.Second))
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
