package daemon

import (
	"net/http"
	"os"
	"path/filepath"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

func (d *Daemon) ownerRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/status", route(d, d.status))
	mux.HandleFunc("POST /v1/stop", d.handleStop)
	mux.Handle("POST /v1/unlock", route(d, d.unlock))
	mux.Handle("GET /v1/identities", route(d, d.list))
	mux.Handle("POST /v1/identities", route(d, d.create))
	mux.Handle("POST /v1/import", route(d, d.importFolder))
	mux.Handle("GET /v1/identity", route(d, d.show))
	mux.Handle("POST /v1/publication", route(d, d.setPublication))
	mux.Handle("POST /v1/sign", route(d, d.sign))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		d.reply(w, nil, errorf(agentd.CodeNotFound, "this daemon has no route %s %.100q; if it is older than its client, stop it", r.Method, r.URL.Path))
	})
	return d.ownerOnly(mux)
}

func (d *Daemon) status(*http.Request, api.Empty) (agentd.Status, error) {
	return agentd.Status{PID: os.Getpid(), Version: d.config.Version, Socket: d.config.Socket, Identities: len(d.state.get().Identities)}, nil
}

func (d *Daemon) unlock(_ *http.Request, m api.Unlock) (api.Empty, error) {
	return api.Empty{}, d.keys.file.Unlock(m.Passphrase)
}

func (d *Daemon) list(*http.Request, api.Empty) ([]agentd.Identity, error) {
	list := []agentd.Identity{}
	for _, r := range d.state.get().Identities {
		identity := r.public()
		identity.Document = ""
		list = append(list, identity)
	}
	return list, nil
}

func (d *Daemon) show(r *http.Request, _ api.Empty) (agentd.Identity, error) {
	record, err := d.state.get().find(r.URL.Query().Get("name"))
	if err != nil {
		return agentd.Identity{}, err
	}
	return record.public(), nil
}

func (d *Daemon) setPublication(r *http.Request, p agentd.Publication) (api.Empty, error) {
	if !filepath.IsAbs(p.Dir) {
		return api.Empty{}, errorf(agentd.CodeBadRequest, "dir must be an absolute path")
	}
	return api.Empty{}, d.state.update(func(s *state) error {
		record, err := s.find(r.URL.Query().Get("name"))
		if err == nil {
			record.Publication = publication(p)
		}
		return err
	})
}

func (d *Daemon) sign(r *http.Request, m api.Sign) (api.SignReply, error) {
	record, err := d.state.get().find(m.Identity)
	if err != nil {
		return api.SignReply{}, err
	}
	s, err := d.keys.signer(r.Context(), record)
	if err != nil {
		return api.SignReply{}, err
	}
	signed, err := s.Sign(r.Context(), m.Request)
	if err != nil {
		return api.SignReply{}, err
	}
	reply := api.SignReply{Headers: make(map[string]string, len(signed.Header))}
	for name, values := range signed.Header {
		reply.Headers[name] = values[0]
	}
	return reply, nil
}
