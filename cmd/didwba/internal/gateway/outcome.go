package gateway

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// maxLoggedLength bounds each field of the log that a stranger writes.
const maxLoggedLength = 1 << 10

// An outcome is what became of one request, for the log and the metrics.
type outcome struct {
	start time.Time
	// request is the one that the log names.
	request *http.Request
	// caller may be only a claim, if the request was refused.
	caller  verifier.Caller
	status  int
	refused bool
	// fault is why the request was refused, or failed.
	fault *verifier.Refusal
}

// refuse answers a request that was not admitted.
func (o *outcome) refuse(w http.ResponseWriter, refusal *verifier.Refusal) {
	o.caller = refusal.Claimed
	o.refuseAdmitted(w, refusal)
}

// refuseAdmitted refuses a request whose caller is known already.
func (o *outcome) refuseAdmitted(w http.ResponseWriter, refusal *verifier.Refusal) {
	o.refused = true
	o.fail(w, refusal)
}

// fail answers with an error.
func (o *outcome) fail(w http.ResponseWriter, fault *verifier.Refusal) {
	o.status = fault.Status
	o.fault = fault
	fault.Write(w)
}

// recordCall has the log name the route that an action reached, and why it got no answer there.
func (o *outcome) recordCall(call *upstream.Call) {
	if call.Operation != nil {
		o.request = call.Operation
	}

	if call.Refusal != nil {
		o.refused = true
		o.fault = call.Refusal
	}

	if call.Failure != nil {
		o.fault = call.Failure
	}
}

// recordStatus returns a writer for another handler, whose status becomes the outcome's.
func (o *outcome) recordStatus(w http.ResponseWriter) http.ResponseWriter {
	o.status = http.StatusOK

	return statusRecorder{ResponseWriter: w, status: &o.status}
}

type statusRecorder struct {
	http.ResponseWriter
	status *int
}

func (s statusRecorder) WriteHeader(status int) {
	*s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (s statusRecorder) Unwrap() http.ResponseWriter {
	return s.ResponseWriter
}

func (o *outcome) decision() string {
	switch {
	case o.refused:
		return "refused"
	case o.caller.DID.IsZero():
		return "open"
	default:
		return "allowed"
	}
}

// report counts a request, and writes its one line in the log. That line has no query and no token.
func (g *Gateway) report(outcome *outcome) {
	took := time.Since(outcome.start)
	g.metrics.countRequest(outcome, took)

	level := slog.LevelInfo
	if outcome.fault != nil && outcome.status >= http.StatusInternalServerError {
		level = slog.LevelError
	}

	ctx := outcome.request.Context()
	handler := g.log.Handler()
	if !handler.Enabled(ctx, level) {
		return
	}

	// The record is built here, since Logger.LogAttrs would walk the stack for a source line that never varies.
	record := slog.NewRecord(outcome.start.Add(took), level, "request", 0)
	record.AddAttrs(outcome.appendAttrs(make([]slog.Attr, 0, 12), took)...)
	_ = handler.Handle(ctx, record) // A Logger ignores this error too.
}

func (o *outcome) appendAttrs(attrs []slog.Attr, took time.Duration) []slog.Attr {
	attrs = append(attrs,
		slog.String("decision", o.decision()),
		slog.Int("status", o.status),
		slog.String("method", truncate(o.request.Method)),
		slog.String("path", truncate(loggedPath(o.request))))

	if !o.caller.DID.IsZero() {
		id := o.caller.DID.String()
		attrs = append(attrs,
			slog.String("did", id),
			slog.String("key", truncate(strings.TrimPrefix(o.caller.KeyID, id))),
			slog.String("via", string(o.caller.Via)),
			slog.String("permit", o.caller.Level))
	}

	if o.fault != nil {
		attrs = append(attrs,
			slog.String("code", string(o.fault.Code)),
			slog.String("cause", truncate(o.fault.Reason())))
	}

	return append(attrs, slog.String("peer", o.request.RemoteAddr), slog.Duration("took", took))
}

func truncate(text string) string {
	return text[:min(len(text), maxLoggedLength)]
}

// loggedPath leaves out the part of a request's target that is not a path, since that part may hold a secret.
func loggedPath(r *http.Request) string {
	path, _, _ := strings.Cut(wire.RequestTarget(r), "?")
	path, _, _ = strings.Cut(path, "#")

	if !strings.HasPrefix(path, "/") {
		return ""
	}

	return path
}
