package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier"
)

// A stage is the daemon, the document host and the protected server. Every
// setting is given here, so none comes from the environment.
type stage struct {
	dir       string
	daemon    *daemon.Daemon
	stop      context.CancelFunc
	agent     *agentd.Client
	cert      *loopback.Certificate
	trust     guard.Config
	transport *http.Transport
	host, api *loopback.Server
}

func (s *stage) open(ctx context.Context) (err error) {
	base := os.TempDir()
	if unixsock.CheckPath(agentd.SocketIn(filepath.Join(base, "didwba-demo-4294967295"))) != nil {
		base = "/tmp"
	}
	if s.dir, err = os.MkdirTemp(base, "didwba-demo-"); err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)

	ctx, s.stop = context.WithCancel(ctx)
	s.daemon, err = daemon.Start(ctx, daemon.Config{
		Home: s.dir, DefaultStore: agentd.StoreFile, Logger: quiet,
		File: keystore.FileConfig{WorkFactor: 10}, // a random passphrase needs no stretching
	})
	if err != nil {
		return err
	}
	if s.agent, err = agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(s.dir), Identity: "alice"}); err != nil {
		return err
	}
	if err := s.agent.Unlock(ctx, rand.Text()); err != nil {
		return err
	}

	cert, err := loopback.NewCertificate()
	if err != nil {
		return err
	}
	s.cert = cert
	s.trust = guard.Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}}
	s.transport = s.trust.Transport()
	if s.host, err = cert.Serve(func(string) (http.Handler, error) { return http.FileServer(http.Dir(s.webroot())), nil }); err != nil {
		return err
	}
	s.api, err = cert.Serve(func(origin string) (http.Handler, error) {
		v, err := verifier.New(verifier.Config{Origins: []string{origin}, Authorize: verifier.AnyCaller, Resolver: s.newResolver(), Logger: quiet})
		if err != nil {
			return nil, err
		}
		return v.Middleware(http.HandlerFunc(nameCaller)), nil
	})
	return err
}

func (s *stage) publish(ctx context.Context, identity agentd.Identity) error {
	publisher := publish.Publisher{
		Daemon: s.agent, Name: identity.Name, Target: agentd.Publication{Dir: s.webroot()},
		Resolver: func() publish.Resolver { return s.newResolver() },
	}
	return publisher.Publish(ctx)
}

func nameCaller(w http.ResponseWriter, r *http.Request) {
	caller, _ := verifier.CallerFrom(r.Context())
	_ = json.NewEncoder(w).Encode(answer{Caller: caller.DID.String()}) // the client reports a failure
}

func (s *stage) webroot() string { return filepath.Join(s.dir, "site") }

func (s *stage) newResolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: s.trust.RootCAs, AllowPrivate: s.trust.AllowPrivate})
}

// close undoes as much of open as happened.
func (s *stage) close() (err error) {
	for _, server := range []*loopback.Server{s.api, s.host} {
		if server != nil {
			server.Close()
		}
	}
	if s.daemon != nil {
		s.stop()
		err = s.daemon.Wait()
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
