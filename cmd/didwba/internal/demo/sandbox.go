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

// A sandbox is a daemon, a document host and a protected API, in a temporary folder. Every setting is given here, so
// that none comes from the user's environment.
type sandbox struct {
	dir string

	daemon     *daemon.Daemon
	stopDaemon context.CancelFunc
	agent      *agentd.Client

	// trust and transport accept the servers' certificate and their loopback address.
	trust     guard.Config
	transport *http.Transport
	host      *loopback.Server
	api       *loopback.Server
}

// open starts everything. Call close even if it fails.
func (s *sandbox) open(ctx context.Context) error {
	dir, err := makeTempDir()
	if err != nil {
		return err
	}
	s.dir = dir

	if err := s.startDaemon(ctx); err != nil {
		return err
	}

	return s.startServers()
}

// makeTempDir makes a folder whose path is short enough for the daemon's socket.
func makeTempDir() (string, error) {
	parent := os.TempDir()

	longest := filepath.Join(parent, "didwba-demo-4294967295")
	if err := unixsock.CheckPath(agentd.SocketIn(longest)); err != nil {
		parent = "/tmp"
	}

	return os.MkdirTemp(parent, "didwba-demo-")
}

func (s *sandbox) startDaemon(ctx context.Context) (err error) {
	ctx, s.stopDaemon = context.WithCancel(ctx)

	s.daemon, err = daemon.Start(ctx, daemon.Config{
		Home:         s.dir,
		DefaultStore: agentd.StoreFile,
		Logger:       slog.New(slog.DiscardHandler),
		// The passphrase is random, so it needs no stretching.
		File: keystore.FileConfig{WorkFactor: 10},
	})
	if err != nil {
		return err
	}

	s.agent, err = agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(s.dir), Identity: "alice"})
	if err != nil {
		return err
	}

	return s.agent.Unlock(ctx, rand.Text())
}

func (s *sandbox) startServers() error {
	certificate, err := loopback.NewCertificate()
	if err != nil {
		return err
	}

	s.trust = guard.Config{RootCAs: certificate.Pool(), AllowPrivate: []string{"localhost"}}
	s.transport = s.trust.Transport()

	s.host, err = certificate.Serve(func(string) (http.Handler, error) {
		return http.FileServer(http.Dir(s.webroot())), nil
	})
	if err != nil {
		return err
	}

	s.api, err = certificate.Serve(s.newAPI)

	return err
}

// newAPI returns a handler that admits any DID, and answers with the caller's.
func (s *sandbox) newAPI(origin string) (http.Handler, error) {
	protection, err := verifier.New(verifier.Config{
		Origins:   []string{origin},
		Authorize: verifier.AnyCaller,
		Resolver:  s.newResolver(),
		Logger:    slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}

	return protection.Middleware(http.HandlerFunc(nameCaller)), nil
}

func nameCaller(w http.ResponseWriter, r *http.Request) {
	caller, _ := verifier.CallerFrom(r.Context())

	// If this fails, the client reports it.
	_ = json.NewEncoder(w).Encode(apiAnswer{Caller: caller.DID.String()})
}

func (s *sandbox) createIdentity(ctx context.Context) (agentd.Identity, error) {
	return s.agent.Create(ctx, agentd.CreateRequest{Location: s.host.Host + "/agents/alice"})
}

func (s *sandbox) publish(ctx context.Context, identity agentd.Identity) error {
	publisher, err := publish.New(publish.Config{
		Daemon:  s.agent,
		Target:  publish.Target{Dir: s.webroot()},
		RootCAs: s.trust.RootCAs,
	})
	if err != nil {
		return err
	}

	_, err = publisher.Publish(ctx, identity.Name)

	return err
}

func (s *sandbox) webroot() string {
	return filepath.Join(s.dir, "site")
}

func (s *sandbox) newResolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: s.trust.RootCAs, AllowPrivate: s.trust.AllowPrivate})
}

// close undoes as much of open as has happened.
func (s *sandbox) close() error {
	for _, server := range []*loopback.Server{s.api, s.host} {
		if server != nil {
			server.Close()
		}
	}

	var daemonErr error
	if s.daemon != nil {
		s.stopDaemon()
		daemonErr = s.daemon.Wait()
	}

	return errors.Join(daemonErr, os.RemoveAll(s.dir))
}
