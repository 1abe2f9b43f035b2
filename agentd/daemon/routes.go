package daemon

import (
	"net/http"

	"github.com/didwba/didwba/agentd"
)

// The actions that the code tests for. An action names a route's calls in the audit log.
const (
	actionSign   = "sign"
	actionBackup = "backup"
	// unlogged is the action of a route that neither signs nor changes a key, a document or a grant.
	unlogged = ""
)

// A routeTable is keyed by patterns of [http.ServeMux]. A test checks docs/socket.md against both tables.
type routeTable map[string]http.Handler

func (t routeTable) mux() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range t {
		mux.Handle(pattern, handler)
	}

	return mux
}

// ownerRoutes are the routes of the owner's socket.
func (d *Daemon) ownerRoutes() routeTable {
	return routeTable{
		"GET /v1/status":  route(d, unlogged, d.handleStatus),
		"POST /v1/stop":   http.HandlerFunc(d.handleStop),
		"POST /v1/lock":   route(d, "lock", d.handleLock),
		"POST /v1/unlock": route(d, "unlock", d.handleUnlock),
		"GET /v1/log":     http.HandlerFunc(d.handleLog),
		"POST /v1/sign":   route(d, actionSign, d.handleSign),

		"GET /v1/identities":  route(d, unlogged, d.handleListIdentities),
		"GET /v1/identity":    route(d, unlogged, d.handleShowIdentity),
		"GET /v1/keys":        route(d, unlogged, d.handleCheckKeys),
		"POST /v1/identities": route(d, "new", d.handleCreate),
		"POST /v1/import":     route(d, "import", d.handleImport),
		"POST /v1/remove":     route(d, "remove", d.handleRemove),
		"POST /v1/backup":     route(d, actionBackup, d.handleBackup),
		"POST /v1/restore":    route(d, "restore", d.handleRestore),

		"POST /v1/publication":  route(d, unlogged, d.handleSetPublication),
		"GET /v1/editions":      route(d, unlogged, d.handleListDocuments),
		"POST /v1/seen":         route(d, unlogged, d.handleSeen),
		"POST /v1/adopt":        route(d, "adopt", d.handleAdopt),
		"POST /v1/upload":       route(d, "upload", d.handleSignUpload),
		"POST /v1/service":      route(d, "service", d.handleSetService),
		"POST /v1/describe/anp": route(d, "describe", d.handleSignDescription),
		"POST /v1/describe/a2a": route(d, "describe", d.handleSignCard),
		"POST /v1/rotate":       route(d, "rotate", d.handleRotate),
		"POST /v1/advance":      route(d, "rotate", d.handleAdvance),
		"POST /v1/deactivate":   route(d, "deactivate", d.handleDeactivate),
		"POST /v1/recovery/new": route(d, "recovery", d.handleNewRecovery),
		"POST /v1/recovery/set": route(d, "recovery", d.handleSetRecovery),
		"POST /v1/recovery/did": route(d, unlogged, d.handleRecoveryDID),

		"GET /v1/grants":   route(d, unlogged, d.handleListGrants),
		"POST /v1/grants":  route(d, "grant", d.handleGrant),
		"POST /v1/revoke":  route(d, "revoke", d.handleRevoke),
		"GET /v1/pending":  route(d, unlogged, d.handleListPending),
		"POST /v1/approve": route(d, "approve", d.handleApprove),
		"POST /v1/deny":    route(d, "deny", d.handleDeny),

		"/": http.HandlerFunc(d.refuseUnknownRoute),
	}
}

// grantRoutes are all that a grant's socket can reach.
func (d *Daemon) grantRoutes(grant *grantSocket) routeTable {
	return routeTable{
		"POST /v1/sign":    route(d, actionSign, grant.handleSign),
		"GET /v1/identity": route(d, unlogged, grant.handleShowIdentity),
		"GET /v1/grant":    route(d, unlogged, grant.handleShowGrant),

		"/": http.HandlerFunc(d.refuseOwnerRoute),
	}
}

func (d *Daemon) refuseUnknownRoute(w http.ResponseWriter, r *http.Request) {
	d.refuse(w, r, errorf(agentd.CodeNotFound,
		"this daemon has no route %s %.100q; if it is older than its client, stop it", r.Method, r.URL.Path))
}

func (d *Daemon) refuseOwnerRoute(w http.ResponseWriter, r *http.Request) {
	d.refuse(w, r, errorf(agentd.CodeForbidden,
		"this is a grant's socket, which only signs: %.20s %.100q is for the owner", r.Method, r.URL.Path))
}
