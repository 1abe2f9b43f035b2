package daemon

import (
	"net/http"
	"os"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

func (d *Daemon) ownerRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/status", route(d, unlogged, d.status))
	mux.HandleFunc("POST /v1/stop", d.handleStop)
	mux.Handle("POST /v1/lock", route(d, "lock", d.lock))
	mux.Handle("POST /v1/unlock", route(d, "unlock", d.unlock))
	mux.HandleFunc("GET /v1/log", d.handleLog)
	mux.Handle("POST /v1/sign", route(d, actionSign, d.sign))

	mux.Handle("GET /v1/identities", route(d, unlogged, d.list))
	mux.Handle("GET /v1/identity", route(d, unlogged, d.show))
	mux.Handle("GET /v1/keys", route(d, unlogged, d.checkKeys))
	mux.Handle("POST /v1/identities", route(d, "new", d.create))
	mux.Handle("POST /v1/import", route(d, "import", d.importFolder))
	mux.Handle("POST /v1/remove", route(d, "remove", d.remove))
	mux.Handle("POST /v1/backup", route(d, actionBackup, d.backup))
	mux.Handle("POST /v1/restore", route(d, "restore", d.restore))

	mux.Handle("POST /v1/publication", route(d, unlogged, d.setPublication))
	mux.Handle("GET /v1/editions", route(d, unlogged, d.listEditions))
	mux.Handle("POST /v1/seen", route(d, unlogged, d.seen))
	mux.Handle("POST /v1/upload", route(d, "upload", d.signUpload))
	mux.Handle("POST /v1/service", route(d, "service", d.setService))
	mux.Handle("POST /v1/describe/anp", route(d, "describe", d.describe(signDescription)))
	mux.Handle("POST /v1/describe/a2a", route(d, "describe", d.describe(signCard)))
	mux.Handle("POST /v1/rotate", route(d, "rotate", d.rotate))
	mux.Handle("POST /v1/advance", route(d, "rotate", d.advance))
	mux.Handle("POST /v1/deactivate", route(d, "deactivate", d.deactivate))
	mux.Handle("POST /v1/recovery/new", route(d, actionRecovery, d.newRecovery))
	mux.Handle("POST /v1/recovery/set", route(d, actionRecovery, d.setRecovery))
	mux.Handle("POST /v1/recovery/did", route(d, unlogged, d.recoveryDID))

	mux.Handle("GET /v1/grants", route(d, unlogged, d.listGrants))
	mux.Handle("POST /v1/grants", route(d, "grant", d.grant))
	mux.Handle("POST /v1/revoke", route(d, "revoke", d.revoke))
	mux.Handle("GET /v1/pending", route(d, unlogged, d.listPending))
	mux.Handle("POST /v1/approve", route(d, "approve", d.answer(true)))
	mux.Handle("POST /v1/deny", route(d, "deny", d.answer(false)))

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		d.finish(w, newCall(r, unlogged), nil, errorf(agentd.CodeNotFound, "this daemon has no route %s %.100q; if it is older than its client, stop it", r.Method, r.URL.Path))
	})
	return mux
}

// grantRoutes are all that a grant's socket can reach.
func (d *Daemon) grantRoutes(s *grantSocket) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/sign", route(d, actionSign, s.sign))
	mux.Handle("GET /v1/identity", route(d, unlogged, s.show))
	mux.Handle("GET /v1/grant", route(d, unlogged, s.describe))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		d.finish(w, newCall(r, unlogged), nil, errorf(agentd.CodeForbidden, "this is a grant's socket, which only signs: %.20s %.100q is for the owner", r.Method, r.URL.Path))
	})
	return mux
}

func (d *Daemon) status(*call, api.Empty) (agentd.Status, error) {
	return agentd.Status{
		PID: os.Getpid(), Version: d.config.Version, Socket: d.config.Socket,
		Identities: len(d.state.get().Identities), Locked: d.keys.isLocked(),
	}, nil
}

func (d *Daemon) list(*call, api.Empty) ([]agentd.Identity, error) {
	list := []agentd.Identity{}
	for _, r := range d.state.get().Identities {
		identity := r.public()
		identity.Document = ""
		list = append(list, identity)
	}
	return list, nil
}

func (d *Daemon) show(c *call, _ api.Empty) (agentd.Identity, error) {
	record, err := d.state.get().find(c.URL.Query().Get("name"))
	if err != nil {
		return agentd.Identity{}, err
	}
	return record.public(), nil
}

func (d *Daemon) remove(c *call, m api.DID) (removed agentd.Removed, err error) {
	if m.DID.IsZero() {
		return removed, errorf(agentd.CodeBadRequest, "name the identity to remove by its did")
	}
	d.granting.Lock()
	err = d.commit(c.Context(), nil, func(s *state) error {
		r, err := s.find(m.DID.String())
		if err != nil {
			return err
		}
		name := r.Name
		c.event.Identity, c.event.Detail = name, m.DID.String()
		s.Identities = slices.DeleteFunc(s.Identities, func(r record) bool { return r.Name == name })
		s.Grants = slices.DeleteFunc(s.Grants, func(g grantRecord) bool { return g.Identity == name })
		return nil
	})
	d.closeEndedGrants()
	d.granting.Unlock()
	if err != nil {
		return removed, err
	}
	if err := d.sweep(c.Context()); err != nil {
		removed.Problem = err.Error()
	}
	return removed, nil
}
