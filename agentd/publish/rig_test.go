package publish

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	didhost "github.com/didwba/didwba/internal/host"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

const (
	api        = "https://api.test" // signed for, and never contacted
	passphrase = "correct horse"
)

// A rig is a daemon, and a folder or a host that serves its documents.
type rig struct {
	*agentd.Client
	t      *testing.T
	config daemon.Config
	trust  guard.Config
	site   *loopback.Server
	target agentd.Publication
	data   string // the host's
	made   int
}

func forEachTarget(t *testing.T, test func(*rig)) {
	for _, kind := range []string{"folder", "host"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, kind == "host"))
		})
	}
}

func newRig(t *testing.T, hosted bool) *rig {
	cert, quiet := testenv.Must(loopback.NewCertificate()), slog.New(slog.DiscardHandler)
	r := &rig{t: t, data: t.TempDir(), trust: guard.Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}}}
	r.site = testenv.Must(cert.Serve(func(url string) (http.Handler, error) {
		if !hosted {
			r.target.Dir = t.TempDir()
			return http.FileServer(http.Dir(r.target.Dir)), nil
		}
		r.target.URL = url
		h := testenv.Must(didhost.Open(didhost.Config{Dir: r.data, Origins: []wire.Origin{testenv.Must(wire.ParseOrigin(url))}, MaxAge: -1, Logger: quiet}))
		t.Cleanup(func() { h.Close() })
		return h, nil
	}))
	t.Cleanup(r.site.Close)
	r.config = daemon.Config{DefaultStore: agentd.StoreFile, File: keystore.FileConfig{WorkFactor: 2}, Logger: quiet}
	r.newMachine()
	return r
}

// newMachine starts a daemon with an empty home.
func (r *rig) newMachine() {
	r.config.Home = testenv.ShortDir(r.t)
	r.Client = r.as("")
	r.start()
}

func (r *rig) start() {
	d := testenv.Must(daemon.Start(r.t.Context(), r.config))
	r.t.Cleanup(func() { testenv.Check(d.Wait()) })
	testenv.Check(r.Unlock(r.t.Context(), passphrase))
}

func (r *rig) as(name string) *agentd.Client {
	c := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(r.config.Home), Identity: name}))
	context.AfterFunc(r.t.Context(), func() { c.Close() })
	return c
}

func (r *rig) resolver(now func() time.Time) *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: r.trust.RootCAs, AllowPrivate: r.trust.AllowPrivate, Now: now})
}

// publisher returns one that does not wait for verifiers to refetch.
func (r *rig) publisher() *Publisher {
	publisher := testenv.Must(New(Config{
		Daemon:  r.Client,
		Target:  Target{Dir: r.target.Dir, URL: r.target.URL},
		RootCAs: r.trust.RootCAs,
		Invite: func(_ context.Context, id did.DID) (string, error) {
			invitation, err := didhost.Invite(r.data, id.Stable().String(), time.Hour)
			return invitation.Secret, err
		},
	}))
	publisher.refetchInterval = 0

	return publisher
}

// create makes and publishes an identity.
func (r *rig) create(profile did.Profile) agentd.Identity {
	r.made++
	identity := testenv.Must(r.Create(r.t.Context(), agentd.CreateRequest{Location: r.site.Host + "/agent" + strconv.Itoa(r.made), Profile: profile}))
	testenv.Must(r.publisher().Publish(r.t.Context(), identity.Name))
	return identity
}

func (r *rig) addRecovery(name string) *agentd.Recovery {
	recovery := testenv.Must(r.NewRecovery(r.t.Context(), name, passphrase))
	testenv.Must(r.SetRecovery(r.t.Context(), recovery))
	testenv.Must(r.publisher().Publish(r.t.Context(), name))
	return &recovery
}

// rotate rotates or recovers with no grace, and returns the identity as it then is.
func (r *rig) rotate(publisher *Publisher, name string, request agentd.RotateRequest) (agentd.Identity, error) {
	options := RotateOptions{Binding: request.Binding, Now: request.Now, Grace: NoGrace}

	if request.Recovery != nil {
		result, err := publisher.Recover(r.t.Context(), *request.Recovery, RecoverOptions{RotateOptions: options})
		return result.After, err
	}

	result, err := publisher.Rotate(r.t.Context(), name, options)
	return result.After, err
}

func (r *rig) verifier(source *resolver.Resolver) *verifier.Verifier {
	return testenv.Must(verifier.New(verifier.Config{Origins: []string{api}, Authorize: verifier.AnyCaller, Resolver: source, TokenLifetime: time.Hour, InsecureSkipRestartCheck: true}))
}

func (r *rig) signed(s signer.Signer) *http.Request {
	request := httptest.NewRequest(http.MethodGet, api+"/", nil)
	maps.Copy(request.Header, testenv.Must(s.Sign(r.t.Context(), signer.Request{Method: http.MethodGet, URL: api + "/"})).Header)
	return request
}

// wantSigns checks a signature against what is live now.
func (r *rig) wantSigns(name, when string) {
	r.t.Helper()
	c := r.as(name)
	defer c.Close()
	if _, refusal := r.verifier(r.resolver(nil)).Verify(r.signed(c)); refusal != nil {
		r.t.Fatalf("%s: %s", when, refusal.Reason())
	}
}

func (r *rig) live(id did.DID) *did.Document {
	return testenv.Must(r.resolver(nil).Resolve(r.t.Context(), id))
}

// heldKeys counts the file store's entries, once the daemon has tidied up.
func (r *rig) heldKeys(want int) (got int) {
	for range 1000 {
		if got = len(testenv.Must(filepath.Glob(filepath.Join(r.config.Home, "keys", "*.key.age")))); got == want {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return got
}

var errStaged = errors.New("a staged failure")
