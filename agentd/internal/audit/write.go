package audit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
)

const filesPerShare = 4

// A writer appends to the newest file of one share.
type writer struct {
	dir   string
	share Share

	mu     sync.Mutex
	closed bool
	file   *os.File // nil before the first line
	number int
	size   int64
	torn   bool // the last line may have no end
}

func (w *writer) append(text []byte, durable bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()

	if w.closed {
		return fs.ErrClosed
	}
	if !w.canAppend() {
		if err := w.openNext(); err != nil {
			return err
		}
	}

	if w.torn {
		text = append([]byte{'\n'}, text...)
	}

	written, err := w.file.Write(text)
	w.size += int64(written)
	w.torn = err != nil
	if err != nil {
		return err
	}

	if durable {
		return w.file.Sync()
	}

	return nil
}

// canAppend reports whether the open file can take another line. Lines written to
// a file that someone has deleted or emptied would reach no reader.
func (w *writer) canAppend() bool {
	if w.file == nil || w.size >= w.share.FileSize {
		return false
	}

	info, err := os.Stat(w.file.Name())
	return err == nil && info.Size() >= w.size
}

// openNext opens the share's newest file on the first call, and a new file on each later call.
// It deletes the files that are then too old.
func (w *writer) openNext() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}

	shares, err := listFiles(w.dir)
	if err != nil {
		return err
	}

	numbers := shares[w.share.Name]
	next := slices.Max(append(numbers, w.number+1))
	if err := w.open(next); err != nil {
		return err
	}

	for _, old := range numbers {
		if old <= next-filesPerShare {
			_ = os.Remove(filePath(w.dir, w.share.Name, old)) // The next new file tries again.
		}
	}

	return nil
}

func (w *writer) open(number int) error {
	path := filePath(w.dir, w.share.Name, number)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}

	size, torn, err := inspectEnd(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}

	if w.file != nil {
		w.file.Close()
	}

	w.file = file
	w.number = number
	w.size = size
	w.torn = torn

	return nil
}

// inspectEnd returns a file's size, and whether its last line lacks a newline.
func inspectEnd(file *os.File) (size int64, torn bool, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, false, err
	}
	if info.Size() == 0 {
		return 0, false, nil
	}

	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil {
		return 0, false, err
	}

	return info.Size(), last[0] != '\n', nil
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.closed = true
	if w.file == nil {
		return nil
	}

	errSync := w.file.Sync()
	errClose := w.file.Close()

	return cmp.Or(errSync, errClose)
}
