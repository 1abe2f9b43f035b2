package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

const (
	passphrase = "correct horse"
	origin     = "https://api.example.com" // signed for, and never contacted
)

func TestMain(m *testing.M) {
	// No test may find the user's keyring or settings.
	testenv.Check(os.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+os.DevNull+"/none"))
	testenv.Check(os.Unsetenv("DIDWBA_IDENTITY"))
	if len(os.Args) == 4 && os.Args[1] == childFlag {
		runChild(os.Args[2], os.Args[3])
		return
	}
	m.Run()
}

const childFlag = "-as-daemon"

// runChild is the daemon in a process of its own. It prints a line once it
// listens, and ends with its standard input.
func runChild(home, passphraseFile string) {
	testenv.Check(Harden())
	testenv.Must(Start(context.Background(), Config{
		Home: home, DefaultStore: agentd.StoreFile, Logger: slog.New(slog.DiscardHandler),
		File: keystore.FileConfig{PassphraseFile: passphraseFile, WorkFactor: 2},
	}))
	fmt.Println("listening")
	testenv.Must(io.Copy(io.Discard, os.Stdin))
}

// A rig is a home on the file store, with a client for whichever daemon has it.
type rig struct {
	*agentd.Client
	t      testing.TB
	config Config
	daemon *Daemon
}

// newRig starts no daemon yet. The log goes to a file in the home.
func newRig(t testing.TB) *rig {
	home, secret := testenv.ShortDir(t), filepath.Join(t.TempDir(), "passphrase")
	write(secret, passphrase)
	log := testenv.Must(os.Create(filepath.Join(home, "log")))
	t.Cleanup(func() { log.Close() })
	r := &rig{t: t, config: Config{
		Home: home, Socket: agentd.SocketIn(home), DefaultStore: agentd.StoreFile,
		File:   keystore.FileConfig{PassphraseFile: secret, WorkFactor: 2},
		Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}}
	r.Client = r.as("")
	return r
}

func (r *rig) start() *rig {
	d := testenv.Must(Start(r.t.Context(), r.config))
	r.t.Cleanup(func() { testenv.Check(d.Wait()) })
	r.daemon = d
	return r
}

func (r *rig) restart() {
	testenv.Check(r.Stop(r.t.Context()))
	r.start()
}

func (r *rig) as(identity string) *agentd.Client { return r.through(r.config.Socket, identity) }

func (r *rig) through(socket, identity string) *agentd.Client {
	c := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket, Identity: identity}))
	context.AfterFunc(r.t.Context(), func() { c.Close() }) // a spare connection would hold up the drain
	return c
}

func (r *rig) create(location string) agentd.Identity {
	return testenv.Must(r.Create(r.t.Context(), agentd.CreateRequest{Location: location}))
}

// grant returns a grant and its client. By default it allows all of origin.
func (r *rig) grant(t agentd.Terms) (agentd.Grant, *agentd.Client) {
	if t.Socket == "" {
		t.Socket = filepath.Join(testenv.ShortDir(r.t), "g.sock")
	}
	if t.Allow == nil {
		t.Allow = []string{origin}
	}
	return testenv.Must(r.Grant(r.t.Context(), t)), r.through(t.Socket, "")
}

func (r *rig) events(q agentd.LogQuery) (events []agentd.Event) {
	for e, err := range r.Log(r.t.Context(), q) {
		events = append(events, testenv.Must(e, err))
	}
	return events
}

// holdings returns the files of the home, less the logs.
func (r *rig) holdings() map[string]string {
	found := files(r.config.Home)
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasSuffix(name, "log") })
	return found
}

// publish records that an identity's document is live in dir.
func (r *rig) publish(identity *agentd.Identity, dir string) {
	identity.Publication, identity.Live = agentd.Publication{Dir: dir}, true
	testenv.Check(r.SetPublication(r.t.Context(), identity.Name, identity.Publication))
	testenv.Check(r.Seen(r.t.Context(), identity.Name, testenv.Must(did.ParseDocument([]byte(identity.Document)))))
}

func (r *rig) path(name string) string { return filepath.Join(r.config.Home, name) }

var get = signer.Request{Method: http.MethodGet, URL: origin + "/"}

const signGet = `{"method":"GET","url":"` + origin + `/"}`

// eventually waits for something that is sure to happen.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// wantSigns checks both header generations, offline, against a document.
func wantSigns(t testing.TB, s signer.Signer, document string) {
	t.Helper()
	doc := testenv.Must(did.ParseDocument([]byte(document)))
	v := testenv.Must(verifier.New(verifier.Config{
		Origins: []string{origin}, Authorize: verifier.AnyCaller, AllowLegacy: true,
		Resolver: &verifiertest.Agent{DID: doc.ID(), Document: doc},
	}))
	for _, legacy := range []bool{false, true} {
		const url, body = origin + "/a%2Fb?x=1&y=2", "hello"
		signed, err := s.Sign(t.Context(), signer.Request{Method: http.MethodPost, URL: url, BodyDigest: signer.Digest([]byte(body)), Legacy: legacy})
		if err != nil {
			t.Errorf("%s: %v", doc.ID(), err)
			return
		}
		request := httptest.NewRequest(http.MethodPost, url, strings.NewReader(body))
		maps.Copy(request.Header, signed.Header)
		if _, refusal := v.Verify(request); refusal != nil {
			t.Errorf("%s, legacy %t: %s", doc.ID(), legacy, refusal.Reason())
		}
	}
}

func wantCode(t testing.TB, err error, code agentd.Code, text string) {
	t.Helper()
	if agentd.CodeOf(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %q (%.300v), want %q (%s)", agentd.CodeOf(err), err, code, text)
	}
}

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %.300v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func read(path string) string { return string(testenv.Must(os.ReadFile(path))) }

func write(path, text string) { testenv.Check(os.WriteFile(path, []byte(text), 0o600)) }

// files returns the content of each regular file below dir, by relative path.
func files(dir string) map[string]string {
	found := map[string]string{}
	testenv.Check(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[path] = read(filepath.Join(dir, path))
		}
		return err
	}))
	return found
}
