// Package daemon is the server behind package agentd: it makes, loads and uses
// every key, and is the only writer of a state folder. Call [Start].
//
// It uses no network, never returns a key, and signs only text that it has
// built itself.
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
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/unixsock"
)

const (
	drainTime = 3 * time.Second
	// A daemon that is stopping holds the lock while it drains.
	lockWait = drainTime + time.Second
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
	// Version is reported in the status.
	Version string
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// A Daemon is a running server.
type Daemon struct {
	config Config
	state  *stateFile
	keys   *keychain

	stop     context.CancelFunc
	stoppers chan net.Conn // clients that wait to hear that the daemon is gone
	done     chan struct{}
	err      error
}

// Start returns once the socket accepts connections. The daemon runs until ctx
// ends or a client stops it; call [Daemon.Wait].
func Start(ctx context.Context, c Config) (_ *Daemon, err error) {
	if c.Home == "" {
		return nil, errors.New("daemon: Home is required")
	}
	c.Socket = cmp.Or(c.Socket, agentd.SocketIn(c.Home))
	c.DefaultStore = cmp.Or(c.DefaultStore, agentd.StoreKeyring)
	c.File.Dir = cmp.Or(c.File.Dir, filepath.Join(c.Home, "keys"))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	d := &Daemon{config: c, keys: newKeychain(c.File), stoppers: make(chan net.Conn, 64), done: make(chan struct{})}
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
	defer func() {
		if err != nil {
			lock.Close()
		}
	}()
	if d.state, err = openState(filepath.Join(c.Home, "state.json")); err != nil {
		return nil, err
	}
	listener, err := unixsock.Listen(ctx, c.Socket, 0o600)
	if err != nil {
		return nil, err
	}
	c.Logger.Info("listening", "socket", c.Socket, "pid", os.Getpid())

	ctx, d.stop = context.WithCancel(ctx)
	go func() {
		defer close(d.done)
		defer d.stop()
		err := d.serve(ctx, listener, d.ownerRoutes())
		d.state.close()
		c.Logger.Info("stopped")
		d.err = errors.Join(err, lock.Close())
		d.answerStoppers()
	}()
	return d, nil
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
	lock := flock.New(filepath.Join(c.Home, "agentd.lock"))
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

// serve answers on listener until ctx ends, and then drains.
func (d *Daemon) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:        handler,
		ConnContext:    withPeer,
		ReadTimeout:    10 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	_ = server.Shutdown(drain) // what outlasts the drain is closed
	<-failed                   // by now the socket file is gone
	return nil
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
