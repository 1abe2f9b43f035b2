package verifier

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/httpcache"
)

// Middleware calls next for admitted requests, and answers all others itself.
// A response to an authenticated caller gets "Cache-Control: private", unless next
// marks it "public".
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var claimed claim
		verified, refusal := v.admit(r, &claimed)
		if refusal != nil {
			v.logRefusal(r, refusal)
			refusal.Write(w)
			return
		}
		defer claimed.body.release()

		if _, hasCaller := CallerFrom(verified.Context()); !hasCaller {
			next.ServeHTTP(w, verified) // The route is open.
			return
		}

		v.IssueToken(w.Header(), verified)
		httpcache.ServePrivately(next, w, verified)
	})
}

// Verify is [Verifier.Middleware] for a server that writes its own responses. It
// returns a copy of r with the caller in its context and the checked body in place,
// or else a refusal. It spends the request's nonce, so a request passes only once.
// A request to an open route comes back unchanged, with no caller.
//
// A body counts against the memory that [Config.MaxBodySize] describes until it
// has been read or r's context ends.
func (v *Verifier) Verify(r *http.Request) (*http.Request, *Refusal) {
	var claimed claim
	verified, refusal := v.admit(r, &claimed)

	if claimed.body.holdsSharedMemory() {
		context.AfterFunc(r.Context(), claimed.body.release)
	}

	return verified, refusal
}

// admit lets a request to an open route pass, and runs the checks on any other. If
// the request is admitted, the caller of admit must release claimed.body.
func (v *Verifier) admit(r *http.Request, claimed *claim) (*http.Request, *Refusal) {
	if v.config.Open != nil && v.config.Open(r) {
		return r, nil
	}

	verified, refusal := v.runChecks(r, claimed)
	if refusal != nil {
		claimed.body.release()
		v.completeRefusal(refusal, claimed)
		return nil, refusal
	}

	return verified, nil
}

// completeRefusal adds the parts that do not depend on which check failed.
func (v *Verifier) completeRefusal(refusal *Refusal, claimed *claim) {
	refusal.Claimed = claimed.caller

	// For a host that this server does not answer for, the realm names one that it does.
	// A client can thus tell from the realm that it has used the wrong host.
	origin := claimed.origin
	if origin.Host == "" {
		origin = v.origins[0]
	}
	refusal.realm = origin.Hostname()

	needsNonce := v.config.ServerNonces && refusal.Status == http.StatusUnauthorized
	if needsNonce && refusal.nonce == "" {
		refusal.nonce = v.newNonce()
	}
}

// logRefusal writes to the log handler directly. Logger.LogAttrs would walk the
// stack to find a source line, which makes every refusal slower.
func (v *Verifier) logRefusal(r *http.Request, refusal *Refusal) {
	level := slog.LevelInfo
	if refusal.Status >= http.StatusInternalServerError {
		level = slog.LevelError
	}

	handler := v.config.Logger.Handler()
	if !handler.Enabled(r.Context(), level) {
		return
	}

	record := slog.NewRecord(time.Now(), level, "didwba: request refused", 0)
	record.AddAttrs(
		slog.String("code", string(refusal.Code)),
		slog.String("key", refusal.Claimed.KeyID),
		slog.String("method", r.Method),
		slog.String("path", r.URL.EscapedPath()),
		slog.String("cause", refusal.Reason()),
	)
	_ = handler.Handle(r.Context(), record) // A Logger ignores this error too.
}
