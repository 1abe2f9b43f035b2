package gateway

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// An outcome is what became of one request, for the log and the metrics.
type outcome struct {
	start   time.Time
	request *http.Request
	caller  verifier.Caller // after a 401 or 403, maybe only a claim
	status  int
	refused bool
	fault   *verifier.Refusal
}

func (o *outcome) refuse(w http.ResponseWriter, refusal *verifier.Refusal) {
	o.refused, o.caller = true, refusal.Claimed
	o.fail(w, refusal)
}

// refuseAdmitted refuses a request whose caller is known already.
func (o *outcome) refuseAdmitted(w http.ResponseWriter, refusal *verifier.Refusal) {
	o.refused = true
	o.fail(w, refusal)
}

func (o *outcome) fail(w http.ResponseWriter, fault *verifier.Refusal) {
	o.status, o.fault = fault.Status, fault
	fault.Write(w)
}

func (o *outcome) decision() string {
	switch {
	case o.refused:
		return "refused"
	case o.caller.DID.IsZero():
		return "open"
	}
	return "allowed"
}

// maxLogged bounds each field that a stranger writes.
const maxLogged = 1 << 10

func clip(s string) string { return s[:min(len(s), maxLogged)] }

// loggedPath leaves out whatever is not a path, since it may hold a secret.
func loggedPath(r *http.Request) string {
	path, _, _ := strings.Cut(wire.RequestTarget(r), "?")
	if path, _, _ = strings.Cut(path, "#"); strings.HasPrefix(path, "/") {
		return path
	}
	return ""
}

// report writes the request's one log line, with no query and no token.
func (g *Gateway) report(o *outcome) {
	r, took := o.request, time.Since(o.start)
	g.metrics.observe(o, took)
	attrs := append(make([]slog.Attr, 0, 12),
		slog.String("decision", o.decision()), slog.Int("status", o.status),
		slog.String("method", clip(r.Method)), slog.String("path", clip(loggedPath(r))))
	if c := &o.caller; !c.DID.IsZero() {
		id := c.DID.String()
		attrs = append(attrs, slog.String("did", id), slog.String("key", clip(strings.TrimPrefix(c.KeyID, id))),
			slog.String("via", string(c.Via)), slog.String("permit", c.Level))
	}
	level := slog.LevelInfo
	if o.fault != nil {
		attrs = append(attrs, slog.String("code", string(o.fault.Code)), slog.String("cause", clip(o.fault.Reason())))
		if o.status >= http.StatusInternalServerError {
			level = slog.LevelError
		}
	}
	// Logger.LogAttrs would walk the stack for a source line, which is always this one.
	if log := g.log.Handler(); log.Enabled(r.Context(), level) {
		line := slog.NewRecord(o.start.Add(took), level, "request", 0)
		line.AddAttrs(append(attrs, slog.String("peer", r.RemoteAddr), slog.Duration("took", took))...)
		_ = log.Handle(r.Context(), line) // as a Logger does
	}
}
