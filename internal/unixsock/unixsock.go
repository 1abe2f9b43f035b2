// Package unixsock opens Unix sockets, with errors that name their cause. Servers call [Listen], and
// clients call [Dial].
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

// wsaConnectionRefused is the number that Windows gives in place of ECONNREFUSED.
const wsaConnectionRefused = syscall.Errno(10061)

var (
	// ErrNoListener means that the socket is absent or stale.
	ErrNoListener = errors.New("nothing listens on the socket")
	// ErrTooLong means that the path does not fit a socket address.
	ErrTooLong = errors.New("the socket path is too long")
	// ErrInUse means that another process listens on the socket.
	ErrInUse = errors.New("another process listens on the socket")
)

// CheckPath refuses a path that is too long for a socket. The kernel would say only "invalid argument".
func CheckPath(path string) error {
	limit := len(syscall.RawSockaddrUnix{}.Path) - 1
	if len(path) > limit {
		return fmt.Errorf("%w (%d bytes; this system allows %d): %s", ErrTooLong, len(path), limit, path)
	}

	return nil
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}

	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "unix", path)

	refused := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wsaConnectionRefused)
	if refused || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoListener
	}

	return conn, err
}

// Listen makes a socket with the given mode. It replaces a stale socket, but never a live one or any
// other kind of file.
func Listen(ctx context.Context, path string, mode fs.FileMode) (net.Listener, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}

	dir := filepath.Dir(path)
	if err := atomicfile.MakeFolder(dir, folderMode(mode)); err != nil {
		return nil, err
	}

	// Someone who can write to the folder could swap the socket for a link before the chmod. A Root
	// follows no link out of the folder.
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	if err := removeStale(ctx, path); err != nil {
		return nil, err
	}

	var config net.ListenConfig
	listener, err := config.Listen(ctx, "unix", path)
	if err != nil {
		return nil, err
	}

	if err := folder.Chmod(filepath.Base(path), mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	return listener, nil
}

// folderMode returns the mode for a socket's new folder: whoever may write to the socket may enter.
func folderMode(socketMode fs.FileMode) fs.FileMode {
	mode := fs.FileMode(0o700)

	if socketMode&0o020 != 0 {
		mode |= 0o010 // the group
	}
	if socketMode&0o002 != 0 {
		mode |= 0o001 // everyone else
	}

	return mode
}

// removeStale removes the socket at path if nothing listens on it. Anything else there is an error.
func removeStale(ctx context.Context, path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket; move it away", path)
	}

	conn, err := Dial(ctx, path)
	if errors.Is(err, ErrNoListener) {
		return os.Remove(path)
	}
	if err != nil {
		return err
	}
	conn.Close()

	return fmt.Errorf("%w %s", ErrInUse, path)
}
