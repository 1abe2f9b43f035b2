package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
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

	largeMessageSize = 1 << 20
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
	limit := api.Limit(e.action)

	if mayBeLarge(r, limit) {
		defer e.daemon.takeLargeTurn(w)()
	}

	var message Message
	if r.Method != http.MethodGet {
		if err := decode(r.Body, &message, limit); err != nil {
			e.daemon.finish(w, c, nil, errorf(agentd.CodeBadRequest, "bad message: %v", err))
			return
		}
	}

	result, err := e.answer(c, message)
	e.daemon.finish(w, c, result, err)
}

func mayBeLarge(r *http.Request, limit int) bool {
	return limit > largeMessageSize && (r.ContentLength > largeMessageSize || r.ContentLength < 0)
}

// takeLargeTurn lets one large message be in memory at a time. Each turn has an
// end, since reading, the stores and writing all have deadlines.
func (d *Daemon) takeLargeTurn(w http.ResponseWriter) (release func()) {
	d.largeMessage.Lock()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // the wait was not the client's

	return func() {
		debug.FreeOSMemory()
		d.largeMessage.Unlock()
	}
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
	caller := peerOf(c.Context())

	if c.event.Action == unlogged && codeOf(err) == agentd.CodeForbidden {
		c.event.Action = "access"
	}
	if c.event.Action != unlogged {
		errLog := d.record(caller, c.event, err)

		// A change has happened, logged or not. Key use can still be withheld.
		usesKey := c.event.Action == actionSign || c.event.Action == actionBackup
		if errLog != nil && err == nil && usesKey {
			err = fmt.Errorf("%w: %w", errUnlogged, errLog)
		}
	}

	if err != nil && codeOf(err) == agentd.CodeInternal {
		d.logFailure("request failed", "error", err)
	}
	if err != nil && caller.grant != "" {
		err = forGuest(err)
	}

	allowWriting(w)
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(statusOf(codeOf(err)))
		result = &agentd.Error{Code: codeOf(err), Message: err.Error()}
	}
	_ = newEncoder(w).Encode(result)
}

// record writes an event with its outcome to the audit log.
func (d *Daemon) record(caller peer, e agentd.Event, outcome error) error {
	e.Time = time.Now().UTC()
	if outcome != nil {
		e.Error = codeOf(outcome)
		e.Detail = outcome.Error()
	}

	isChange := outcome == nil && e.Action != actionSign
	err := d.audit.Append(shareOf(caller, e), e, isChange)
	if err != nil {
		d.logFailure("cannot write the audit log", "action", e.Action, "error", err)
	}

	return err
}

// logFailure is for what a caller can bring about again and again. It leaves most
// repeats out, so that they fill neither the disk nor a pipe that nobody reads.
func (d *Daemon) logFailure(message string, attributes ...any) {
	var due bool
	d.failureLogging.Do(func() { due = true })

	if due {
		d.config.Logger.Error(message, attributes...)
	}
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
