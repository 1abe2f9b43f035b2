// Package daemon is the server behind package agentd: it makes, loads and uses
// every key, and is the only writer of a state folder. Call [Start].
//
// It uses no network, returns no key in the clear, and signs only text that it
// has built itself.
//
// To follow a request through the source, start at the route table in routes.go.
// socket.go decides who may connect, call.go decodes and logs each call, and
// keychain.go is the only way to a stored key.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/internal/audit"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/unixsock"
)

// ownerDrainTimeout is how long the owner's requests may go on once the daemon is stopping.
const ownerDrainTimeout = 3 * time.Second

// Config describes a daemon. Only Home is required.
type Config struct {
	// Home is the state folder. It is made if need be, and set to mode 0700.
	Home string
	// Socket defaults to [agentd.SocketIn] the home.
	Socket string
	// DefaultStore takes new keys when a request names no store. The default is the keyring.
	DefaultStore agentd.StoreName
	// File configures the file store. Its Dir defaults to "keys" in the home.
	File keystore.FileConfig
	// IdleLock, if set, locks the daemon once no key has been used for so long.
	IdleLock time.Duration
	// Version is reported in the status.
	Version string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A Daemon is a running server.
type Daemon struct {
	config    Config
	ownerUID  int
	state     *stateFile
	keys      *keychain
	audit     *audit.Log
	approvals approvalQueue

	lockMu sync.Mutex // held while the daemon is locked or unlocked, on disk and in the keychain

	grantsMu sync.Mutex              // held while grants change, in the state and in grants
	grants   map[string]*grantSocket // by the grant's ID

	committing    sync.Map      // has the storeEntry of each key that a commit is storing
	sweepRequests chan struct{} // wakes sweepInBackground

	largeMessageMu sync.Mutex     // held while a large message is in memory
	failureLogRate rate.Sometimes // limits logFailure

	lifetime    context.Context    // ends when the daemon starts to stop
	stop        context.CancelFunc // ends lifetime
	stopClients chan net.Conn      // clients that wait to hear that the daemon has stopped
	stopped     chan struct{}      // closed once the home is released
	stopErr     error              // set before stopped is closed
}

// Start returns once the socket accepts connections. The daemon runs until ctx
// ends or a client stops it; call [Daemon.Wait].
func Start(ctx context.Context, config Config) (*Daemon, error) {
	d, err := newDaemon(config)
	if err != nil {
		return nil, err
	}

	if err := MakeHome(d.config.Home); err != nil {
		return nil, err
	}

	homeLock, err := lockHome(ctx, d.config)
	if err != nil {
		return nil, err
	}

	listener, err := d.open(ctx)
	if err != nil {
		homeLock.Close()
		return nil, err
	}
	d.config.Logger.Info("listening", "socket", d.config.Socket, "pid", os.Getpid())

	d.lifetime, d.stop = context.WithCancel(ctx)
	d.reopenGrants()
	go d.run(listener, homeLock)

	return d, nil
}

// newDaemon checks a configuration and fills in its defaults. It touches no file.
func newDaemon(config Config) (*Daemon, error) {
	if config.Home == "" {
		return nil, errors.New("daemon: Home is required")
	}

	config.Socket = cmp.Or(config.Socket, agentd.SocketIn(config.Home))
	config.DefaultStore = cmp.Or(config.DefaultStore, agentd.StoreKeyring)
	config.File.Dir = cmp.Or(config.File.Dir, filepath.Join(config.Home, "keys"))
	config.Logger = cmp.Or(config.Logger, slog.Default())

	keys := newKeychain(config.File, config.IdleLock)
	if _, err := keys.store(config.DefaultStore); err != nil {
		return nil, err
	}

	return &Daemon{
		config:         config,
		ownerUID:       os.Geteuid(),
		keys:           keys,
		grants:         map[string]*grantSocket{},
		sweepRequests:  make(chan struct{}, 1),
		failureLogRate: rate.Sometimes{First: 20, Interval: time.Minute},
		stopClients:    make(chan net.Conn, 64),
		stopped:        make(chan struct{}),
	}, nil
}

// open reads the home, and makes the owner's socket.
func (d *Daemon) open(ctx context.Context) (net.Listener, error) {
	var err error

	d.state, err = openState(filepath.Join(d.config.Home, stateFileName))
	if err != nil {
		return nil, err
	}

	if err := d.config.checkOwnerFolder(d.state.get().Grants); err != nil {
		return nil, err
	}

	removeHalfWritten(d.config.Home, stateFileName)
	removeHalfWritten(d.config.File.Dir, "*.age")

	d.audit, err = audit.Open(filepath.Join(d.config.Home, "audit"))
	if err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}

	if err := d.claimHome(); err != nil {
		return nil, errors.Join(err, d.audit.Close())
	}
	d.resumeLock()
	d.copyBorrowedKeys(ctx)

	listener, err := unixsock.Listen(ctx, d.config.Socket, 0o600)
	if err != nil {
		return nil, errors.Join(err, d.audit.Close())
	}

	return listener, nil
}

// run serves the owner's socket until the daemon stops, and then releases the home.
func (d *Daemon) run(listener net.Listener, homeLock *flock.Flock) {
	defer close(d.stopped)

	var background sync.WaitGroup
	background.Go(d.sweepInBackground)
	if d.config.IdleLock > 0 {
		background.Go(d.lockWhenIdle)
	}

	errServe := d.serve(d.lifetime, socketConfig{
		listener:     listener,
		routes:       d.ownerRoutes(),
		drainTimeout: ownerDrainTimeout,
	})

	d.stop()
	d.closeGrants()
	background.Wait()
	d.state.close()
	d.config.Logger.Info("stopped")

	errAudit := d.audit.Close()
	errHome := homeLock.Close()
	d.stopErr = errors.Join(errServe, errAudit, errHome)

	d.answerStopClients()
}

// Wait returns when the daemon has stopped and released its home.
func (d *Daemon) Wait() error {
	<-d.stopped
	return d.stopErr
}

func (d *Daemon) handleStatus(*apiCall, api.Empty) (agentd.Status, error) {
	return agentd.Status{
		PID:        os.Getpid(),
		Version:    d.config.Version,
		Socket:     d.config.Socket,
		Identities: len(d.state.get().Identities),
		Locked:     d.keys.isLocked(),
	}, nil
}

// handleStop takes its connection from the HTTP server and answers after the server's
// end, so that the answer means "stopped" and not "stopping".
func (d *Daemon) handleStop(w http.ResponseWriter, _ *http.Request) {
	defer d.stop()

	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}

	select {
	case d.stopClients <- conn:
	default:
		conn.Close()
	}
}

func (d *Daemon) answerStopClients() {
	const answer = "HTTP/1.1 200 OK\r\n" +
		"Content-Type: application/json\r\n" +
		"Content-Length: 3\r\n" +
		"Connection: close\r\n" +
		"\r\n" +
		"{}\n"

	for len(d.stopClients) > 0 {
		conn := <-d.stopClients
		fmt.Fprint(conn, answer)
		conn.Close()
	}
}
