package daemon

import (
	"net/http"
	"os"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

// routes are keyed by patterns of [http.ServeMux].
type routes map[string]http.Handler

func (rs routes) mux() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range rs {
		mux.Handle(pattern, handler)
	}
	return mux
}

func (d *Daemon) ownerRoutes() routes {
	return routes{
		"GET /v1/status":  route(d, unlogged, d.status),
		"POST /v1/stop":   http.HandlerFunc(d.handleStop),
		"POST /v1/lock":   route(d, "lock", d.lock),
		"POST /v1/unlock": route(d, "unlock", d.unlock),
		"GET /v1/log":     http.HandlerFunc(d.handleLog),
		"POST /v1/sign":   route(d, actionSign, d.sign),

		"GET /v1/identities":  route(d, unlogged, d.list),
		"GET /v1/identity":    route(d, unlogged, d.show),
		"GET /v1/keys":        route(d, unlogged, d.checkKeys),
		"POST /v1/identities": route(d, "new", d.create),
		"POST /v1/import":     route(d, "import", d.importFolder),
		"POST /v1/remove":     route(d, "remove", d.remove),
		"POST /v1/backup":     route(d, actionBackup, d.backup),
		"POST /v1/restore":    route(d, "restore", d.restore),

		"POST /v1/publication":  route(d, unlogged, d.setPublication),
		"GET /v1/editions":      route(d, unlogged, d.listEditions),
		"POST /v1/seen":         route(d, unlogged, d.seen),
		"POST /v1/adopt":        route(d, "adopt", d.adopt),
		"POST /v1/upload":       route(d, "upload", d.signUpload),
		"POST /v1/service":      route(d, "service", d.setService),
		"POST /v1/describe/anp": route(d, "describe", d.describe(signDescription)),
		"POST /v1/describe/a2a": route(d, "describe", d.describe(signCard)),
		"POST /v1/rotate":       route(d, "rotate", d.rotate),
		"POST /v1/advance":      route(d, "rotate", d.advance),
		"POST /v1/deactivate":   route(d, "deactivate", d.deactivate),
		"POST /v1/recovery/new": route(d, actionRecovery, d.newRecovery),
		"POST /v1/recovery/set": route(d, actionRecovery, d.setRecovery),
		"POST /v1/recovery/did": route(d, unlogged, d.recoveryDID),

		"GET /v1/grants":   route(d, unlogged, d.listGrants),
		"POST /v1/grants":  route(d, "grant", d.grant),
		"POST /v1/revoke":  route(d, "revoke", d.revoke),
		"GET /v1/pending":  route(d, unlogged, d.listPending),
		"POST /v1/approve": route(d, "approve", d.answer(true)),
		"POST /v1/deny":    route(d, "deny", d.answer(false)),

		"/": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			d.refuse(w, r, errorf(agentd.CodeNotFound, "this daemon has no route %s %.100q; if it is older than its client, stop it", r.Method, r.URL.Path))
		}),
	}
}

// grantRoutes are all that a grant's socket can reach.
func (d *Daemon) grantRoutes(s *grantSocket) routes {
	return routes{
		"POST /v1/sign":    route(d, actionSign, s.sign),
		"GET /v1/identity": route(d, unlogged, s.show),
		"GET /v1/grant":    route(d, unlogged, s.describe),
		"/": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			d.refuse(w, r, errorf(agentd.CodeForbidden, "this is a grant's socket, which only signs: %.20s %.100q is for the owner", r.Method, r.URL.Path))
		}),
	}
}

func (d *Daemon) status(*call, api.Empty) (agentd.Status, error) {
	return agentd.Status{
		PID: os.Getpid(), Version: d.config.Version, Socket: d.config.Socket,
		Identities: len(d.state.get().Identities), Locked: d.keys.isLocked(),
	}, nil
}
