package testenv

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

const (
	secretsName     = "org.freedesktop.secrets" //nolint:gosec // a bus name
	loginCollection = dbus.ObjectPath("/org/freedesktop/secrets/collection/login")

	// With no service folders the bus starts nothing itself: no second keyring,
	// and no unlock prompt on the user's screen.
	busConfig = `<busconfig>
  <type>session</type>
  <listen>unix:tmpdir=/tmp</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow send_destination="*"/> <allow receive_sender="*"/> <allow own="*"/>
  </policy>
</busconfig>`
)

// A SecretService is a real gnome-keyring on a bus of its own.
type SecretService struct {
	t    testing.TB
	home string
	bus  *dbus.Conn
	stop func() // ends the keyring's process
}

// Keyring starts an unlocked keyring, which ends with the test. It skips on
// macOS and Windows, where the only keyring is the user's own.
func Keyring(t testing.TB) *SecretService {
	t.Helper()

	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		t.Skip("this system has no keyring but the user's own")
	}

	service := &SecretService{t: t, home: ShortDir(t), stop: func() {}}
	service.startBus()

	t.Cleanup(func() {
		service.stop()
		service.bus.Close()
	})

	service.Restart()

	return service
}

func (s *SecretService) startBus() {
	config := filepath.Join(s.home, "bus.conf")
	Check(os.WriteFile(config, []byte(busConfig), 0o600))

	stopBus := s.spawn("", "dbus-daemon", "--nofork", "--config-file="+config, "--address="+s.address())
	s.t.Cleanup(stopBus)

	s.await("the bus to listen", func() bool {
		var err error
		s.bus, err = dbus.Connect(s.address())

		return err == nil
	})
}

// Env returns the NAME=value pairs that lead a child process to this keyring.
func (s *SecretService) Env() []string {
	return []string{"DBUS_SESSION_BUS_ADDRESS=" + s.address()}
}

// Use leads this process to the keyring until the test ends. Like t.Setenv, it
// is not for parallel tests.
func (s *SecretService) Use() {
	s.t.Setenv("DBUS_SESSION_BUS_ADDRESS", s.address())

	closeSharedConnection()
	s.t.Cleanup(closeSharedConnection)
}

// closeSharedConnection makes godbus read the bus's address again. It keeps one connection
// for the whole process, and dials anew only when that one is closed.
func closeSharedConnection() {
	if shared, err := dbus.SessionBus(); err == nil {
		shared.Close()
	}
}

// Lock locks the keyring, until [SecretService.Restart].
func (s *SecretService) Lock() {
	service := s.bus.Object(secretsName, "/org/freedesktop/secrets")
	call := service.Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginCollection})

	Check(call.Err)
}

// Stop ends the keyring and leaves its bus running.
func (s *SecretService) Stop() {
	s.stop()

	s.await("the keyring to leave the bus", func() bool {
		var onBus bool
		Check(s.bus.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, secretsName).Store(&onBus))

		return !onBus
	})
}

// Restart starts the keyring afresh from its files, unlocked.
func (s *SecretService) Restart() {
	s.Stop()
	s.stop = s.spawn("throwaway", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")

	s.await("the keyring to unlock", func() bool {
		collection := s.bus.Object(secretsName, loginCollection)
		locked, err := collection.GetProperty("org.freedesktop.Secret.Collection.Locked")

		return err == nil && locked.Value() == false
	})
}

func (s *SecretService) address() string {
	return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(s.home, "bus"))
}

// spawn starts a program that sees nothing of the user's desktop session.
func (s *SecretService) spawn(stdin, program string, args ...string) (stop func()) {
	ctx, kill := context.WithCancel(context.Background())
	s.t.Cleanup(kill)

	cmd := exec.CommandContext(ctx, Program(s.t, program), args...) //nolint:gosec // fixed programs
	cmd.Env = append(s.Env(), "HOME="+s.home, "XDG_RUNTIME_DIR="+s.home)
	cmd.Stdin = strings.NewReader(stdin)
	Check(cmd.Start())

	return func() {
		kill()
		_ = cmd.Wait() // "killed", or already waited for
	}
}

func (s *SecretService) await(what string, done func() bool) {
	if !poll(done) {
		s.t.Fatal("gave up waiting for " + what)
	}
}
