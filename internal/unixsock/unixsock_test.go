package unixsock_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/unixsock"
)

func TestAbsentLiveAndStale(t *testing.T) {
	path := filepath.Join(testenv.ShortDir(t), "new", "s")
	wantDial := func(want error) {
		t.Helper()
		conn, err := unixsock.Dial(t.Context(), path)
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	wantDial(unixsock.ErrNoListener)

	live := testenv.Must(unixsock.Listen(t.Context(), path, 0o600))
	if _, err := unixsock.Listen(t.Context(), path, 0o666); !errors.Is(err, unixsock.ErrInUse) {
		t.Errorf("over a live socket: %v", err)
	}
	wantDial(nil)
	for file, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if got := testenv.Must(os.Stat(file)).Mode().Perm(); got != want && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", file, got)
		}
	}

	live.(*net.UnixListener).SetUnlinkOnClose(false) // as after a crash
	live.Close()
	wantDial(unixsock.ErrNoListener)
	defer testenv.Must(unixsock.Listen(t.Context(), path, 0o600)).Close()
	wantDial(nil)
}

func TestOtherFilesAreKept(t *testing.T) {
	path := filepath.Join(testenv.ShortDir(t), "s")
	testenv.Check(os.WriteFile(path, []byte("mine"), 0o600))
	_, err := unixsock.Listen(t.Context(), path, 0o600)
	if !strings.Contains(fmt.Sprint(err), "not a socket") || string(testenv.Must(os.ReadFile(path))) != "mine" {
		t.Errorf("got %v", err)
	}
}

func TestLongestPath(t *testing.T) {
	dir := testenv.ShortDir(t)
	path := filepath.Join(dir, strings.Repeat("s", len(syscall.RawSockaddrUnix{}.Path)-len(dir)-2))
	testenv.Must(unixsock.Listen(t.Context(), path, 0o600)).Close()
	_, listenErr := unixsock.Listen(t.Context(), path+"s", 0o600)
	_, dialErr := unixsock.Dial(t.Context(), path+"s")
	if !errors.Is(listenErr, unixsock.ErrTooLong) || !errors.Is(dialErr, unixsock.ErrTooLong) {
		t.Errorf("one byte more: %v; %v", listenErr, dialErr)
	}
}
