// Package unixsock is Unix sockets with errors that name their cause. Servers
// call [Listen] and clients [Dial].
package unixsock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/didwba/didwba/internal/atomicfile"
)

var (
	// ErrNoListener means that the socket is absent or stale.
	ErrNoListener = errors.New("nothing listens on the socket")
	// ErrTooLong means that the path does not fit a socket address.
	ErrTooLong = errors.New("the socket path is too long")
	// ErrInUse means that another process listens on the socket.
	ErrInUse = errors.New("another process listens on the socket")
)

// CheckPath refuses a path that the kernel would, with only "invalid argument".
func CheckPath(path string) error {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return fmt.Errorf("%w (%d bytes; this system allows %d): %s", ErrTooLong, len(path), limit, path)
	}
	return nil
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	const wsaConnectionRefused = syscall.Errno(10061) // Windows's own number
	if err := CheckPath(path); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wsaConnectionRefused) {
		return nil, ErrNoListener
	}
	return conn, err
}

// Listen makes a socket with the given mode. It replaces a stale socket, and
// neither a live one nor any other kind of file.
func Listen(ctx context.Context, path string, mode fs.FileMode) (net.Listener, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}
	if err := atomicfile.MakeFolder(filepath.Dir(path), 0o700|mode&0o022>>1); err != nil { // whoever may write may enter
		return nil, err
	}
	// In a folder that a guest can write, the socket could become a link before the chmod.
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if err := removeStale(ctx, path); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := folder.Chmod(filepath.Base(path), mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeStale(ctx context.Context, path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket; move it away", path)
	}
	conn, err := Dial(ctx, path)
	switch {
	case err == nil:
		conn.Close()
		return fmt.Errorf("%w %s", ErrInUse, path)
	case !errors.Is(err, ErrNoListener):
		return err
	}
	return os.Remove(path)
}
