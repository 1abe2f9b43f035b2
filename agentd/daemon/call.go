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

// largeMessageSize is the size above which only one message is in memory at a time.
const largeMessageSize = 1 << 20

// An apiCall is one request on a socket. Its handler adds to the event what the
// audit log should say.
type apiCall struct {
	*http.Request
	event agentd.Event
}

func newCall(r *http.Request, action string) *apiCall {
	caller := peerOf(r.Context())

	return &apiCall{
		Request: r,
		event: agentd.Event{
			Action:   action,
			UID:      caller.uid,
			PID:      caller.pid,
			Grant:    caller.grant,
			Identity: caller.identity,
		},
	}
}

// identityName returns the identity that the URL's query names, or "".
func (c *apiCall) identityName() string {
	return c.URL.Query().Get("name")
}

// route serves a typed handler as JSON over HTTP, and logs its calls under action.
// A GET has no message.
func route[Message, Reply any](d *Daemon, action string, handle func(*apiCall, Message) (Reply, error)) http.Handler {
	limit := api.Limit(action)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := newCall(r, action)

		if mayBeLarge(r, limit) {
			d.beginLargeMessage(w)
			defer d.endLargeMessage()
		}

		var message Message
		if r.Method != http.MethodGet {
			if err := decode(r.Body, &message, limit); err != nil {
				d.respond(w, call, nil, errorf(agentd.CodeBadRequest, "bad message: %v", err))
				return
			}
		}

		reply, err := handle(call, message)
		d.respond(w, call, reply, err)
	})
}

func mayBeLarge(r *http.Request, limit int) bool {
	sizeUnknown := r.ContentLength < 0

	return limit > largeMessageSize && (r.ContentLength > largeMessageSize || sizeUnknown)
}

// beginLargeMessage waits until no other large message is in memory. The wait has an
// end, since reading, the stores and writing all have timeouts.
func (d *Daemon) beginLargeMessage(w http.ResponseWriter) {
	d.largeMessageMu.Lock()

	// The wait does not count against the client.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
}

func (d *Daemon) endLargeMessage() {
	debug.FreeOSMemory()
	d.largeMessageMu.Unlock()
}

// decode reads a JSON message. It refuses unknown members, because ignoring a
// misspelled "body_sha256" would sign something other than what was meant.
func decode(body io.Reader, message any, limit int) error {
	text, err := textfile.ReadFrom(body, "it", int64(limit))
	if err != nil {
		return err
	}

	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()

	err = decoder.Decode(message)
	if errors.Is(err, io.EOF) {
		return nil // An empty body counts as an empty object.
	}
	if err != nil {
		return err
	}

	_, err = decoder.Token()
	if !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}

	return nil
}

// refuse answers a request that reached no typed handler.
func (d *Daemon) refuse(w http.ResponseWriter, r *http.Request, err error) {
	d.respond(w, newCall(r, unlogged), nil, err)
}

// respond logs a call, and only then answers it with reply or err.
func (d *Daemon) respond(w http.ResponseWriter, call *apiCall, reply any, err error) {
	caller := peerOf(call.Context())
	err = d.auditCall(caller, call.event, err)

	if err != nil && codeOf(err) == agentd.CodeInternal {
		d.logFailure("request failed", "error", err)
	}
	if err != nil && caller.grant != "" {
		err = redactForGrant(err)
	}

	startWriteTimeout(w)
	w.Header().Set("Content-Type", "application/json")

	if err != nil {
		code := codeOf(err)
		w.WriteHeader(statusOf(code))
		reply = &agentd.Error{Code: code, Message: err.Error()}
	}

	_ = newEncoder(w).Encode(reply) // A client that has left needs no answer.
}

// auditCall writes a call to the audit log, and returns the outcome that the client is to get.
func (d *Daemon) auditCall(caller peer, event agentd.Event, outcome error) error {
	if event.Action == unlogged {
		if codeOf(outcome) != agentd.CodeForbidden {
			return outcome
		}

		event.Action = "access" // A refused access is logged on every route.
	}

	errLog := d.writeEvent(caller, event, outcome)

	// A signature or a backup that cannot be logged is withheld. A change has happened either way.
	canWithhold := event.Action == actionSign || event.Action == actionBackup
	if errLog != nil && outcome == nil && canWithhold {
		return fmt.Errorf("%w: %w", errUnlogged, errLog)
	}

	return outcome
}

// writeEvent writes an event with its outcome to the audit log.
func (d *Daemon) writeEvent(caller peer, event agentd.Event, outcome error) error {
	event.Time = time.Now().UTC()
	if outcome != nil {
		event.Error = codeOf(outcome)
		event.Detail = outcome.Error()
	}

	// Signatures and refusals are too frequent to flush the disk for each.
	durable := outcome == nil && event.Action != actionSign

	err := d.audit.Append(shareOf(caller, event), event, durable)
	if err != nil {
		d.logFailure("cannot write the audit log", "action", event.Action, "error", err)
	}

	return err
}

// logFailure logs a failure that a caller can cause again and again. It leaves most
// repeats out, so that they fill neither the disk nor a pipe that nobody reads.
func (d *Daemon) logFailure(message string, attributes ...any) {
	// Do holds a lock, and the logger may block, so the logger is called afterwards.
	var due bool
	d.failureLogRate.Do(func() { due = true })

	if due {
		d.config.Logger.Error(message, attributes...)
	}
}

// startWriteTimeout makes a client that stops reading lose its answer, so that it holds up nobody.
func startWriteTimeout(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)

	return encoder
}
