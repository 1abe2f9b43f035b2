// Package daemon is the server behind package agentd: it makes, loads and uses
// every key, and is the only writer of a state folder. Call [Start].
//
// It uses no network, returns no key in the clear, and signs only text that it
// has built itself.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	"github.com/didwba/didwba/agentd/internal/audit"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/unixsock"
)

const (
	drainTime = 3 * time.Second
	// A daemon that is stopping holds the lock while it drains.
	lockWait = drainTime + time.Second

	stateFileName = "state.json"
	lockFileName  = "agentd.lock"
)

// ErrRunning means that another daemon has this home.
var ErrRunning = errors.New("a daemon is already running for this home")

// Config describes a daemon. Only Home is required.
type Config struct {
	// Home is the state folder. It is made if need be, and set to mode 0700.
	Home string
	// Socket defaults to [agentd.SocketIn] the home.
	Socket string
	// DefaultStore takes new keys when a request names none. The default is the keyring.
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
	config   Config
	ownerUID int
	state    *stateFile
	keys     *keychain
	audit    *audit.Log
	room     waitingRoom

	locking  sync.Mutex // held while the lock changes, on disk and in the keychain
	granting sync.Mutex // held while grants change
	grants   map[string]*grantSocket
	storing  sync.Map // the slots of commits under way
	sweeps   chan struct{}

	largeMessage   sync.Mutex // held while one is in memory
	failureLogging rate.Sometimes

	life     context.Context
	stop     context.CancelFunc
	stoppers chan net.Conn // clients that wait to hear that the daemon is gone
	done     chan struct{}
	err      error
}

// Start returns once the socket accepts connections. The daemon runs until ctx
// ends or a client stops it; call [Daemon.Wait].
func Start(ctx context.Context, c Config) (*Daemon, error) {
	if c.Home == "" {
		return nil, errors.New("daemon: Home is required")
	}
	c.Socket = cmp.Or(c.Socket, agentd.SocketIn(c.Home))
	c.DefaultStore = cmp.Or(c.DefaultStore, agentd.StoreKeyring)
	c.File.Dir = cmp.Or(c.File.Dir, filepath.Join(c.Home, "keys"))
	c.Logger = cmp.Or(c.Logger, slog.Default())

	d := &Daemon{
		config:   c,
		ownerUID: os.Geteuid(),
		keys:     newKeychain(c.File),
		grants:   map[string]*grantSocket{},
		sweeps:   make(chan struct{}, 1),
		stoppers: make(chan net.Conn, 64),
		done:     make(chan struct{}),

		failureLogging: rate.Sometimes{First: 20, Interval: time.Minute},
	}
	d.keys.idleLimit = c.IdleLock
	if _, err := d.keys.store(c.DefaultStore); err != nil {
		return nil, err
	}

	if err := MakeHome(c.Home); err != nil {
		return nil, err
	}
	lock, err := lockHome(ctx, c)
	if err != nil {
		return nil, err
	}

	listener, err := d.open(ctx)
	if err != nil {
		lock.Close()
		return nil, err
	}
	c.Logger.Info("listening", "socket", c.Socket, "pid", os.Getpid())

	d.life, d.stop = context.WithCancel(ctx)
	d.reopenGrants()
	go d.run(listener, lock)

	return d, nil
}

// open reads the home, and makes the owner's socket.
func (d *Daemon) open(ctx context.Context) (_ net.Listener, err error) {
	c := d.config

	d.state, err = openState(filepath.Join(c.Home, stateFileName))
	if err != nil {
		return nil, err
	}

	if err := c.checkOwnerPlace(d.state.get().Grants); err != nil {
		return nil, err
	}

	removeHalfWritten(c.Home, stateFileName)
	removeHalfWritten(c.File.Dir, "*.age")

	d.audit, err = audit.Open(filepath.Join(c.Home, "audit"))
	if err != nil {
		return nil, fmt.Errorf("opening the audit log: %w", err)
	}

	if err := d.claimHome(); err != nil {
		return nil, errors.Join(err, d.audit.Close())
	}
	d.resumeLock()
	d.adoptKeys(ctx)

	listener, err := unixsock.Listen(ctx, c.Socket, 0o600)
	if err != nil {
		return nil, errors.Join(err, d.audit.Close())
	}

	return listener, nil
}

func (d *Daemon) run(listener net.Listener, home *flock.Flock) {
	defer close(d.done)
	var chores sync.WaitGroup
	chores.Go(d.sweeper)
	if d.config.IdleLock > 0 {
		chores.Go(func() { d.lockWhenIdle(d.config.IdleLock) })
	}
	err := d.serve(d.life, socket{listener: listener, routes: d.ownerRoutes().mux(), drain: drainTime})
	d.stop()
	d.closeGrants()
	chores.Wait()
	d.state.close()
	d.config.Logger.Info("stopped")
	d.err = errors.Join(err, d.audit.Close(), home.Close())
	d.answerStoppers()
}

// Wait returns when the daemon has stopped and released its home.
func (d *Daemon) Wait() error {
	<-d.done
	return d.err
}

// MakeHome makes a state folder, or makes an existing one private.
func MakeHome(home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(home); err != nil {
		return err
	} else if info.Mode()&fs.ModeSticky != 0 {
		return fmt.Errorf("%s is a shared folder: give didwba one of its own", home)
	}
	return os.Chmod(home, 0o700) //nolint:gosec // a folder needs its x bit
}

func lockHome(ctx context.Context, c Config) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(c.Home, lockFileName))
	for deadline := time.Now().Add(lockWait); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if conn, err := unixsock.Dial(ctx, c.Socket); err == nil {
			conn.Close()
			break
		}
	}
	return nil, fmt.Errorf("%w, %s", ErrRunning, c.Home)
}

// handleStop keeps its connection open past the server's end, so that the
// answer means "stopped" and not "stopping".
func (d *Daemon) handleStop(w http.ResponseWriter, _ *http.Request) {
	defer d.stop()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	select {
	case d.stoppers <- conn:
	default:
		conn.Close()
	}
}

func (d *Daemon) answerStoppers() {
	for len(d.stoppers) > 0 {
		conn := <-d.stoppers
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 3\r\nConnection: close\r\n\r\n{}\n")
		conn.Close()
	}
}
