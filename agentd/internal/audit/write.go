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
	if !w.canGoOn() {
		if err := w.openNext(); err != nil {
			return err
		}
	}

	if w.torn {
		text = append([]byte{'\n'}, text...)
	}
	n, err := w.file.Write(text)
	w.size += int64(n)
	w.torn = err != nil

	if err == nil && durable {
		err = w.file.Sync()
	}

	return err
}

// canGoOn reports whether the open file can take another line. Lines written to
// a file that someone has deleted or emptied would reach no reader.
func (w *writer) canGoOn() bool {
	if w.file == nil || w.size >= w.share.FileSize {
		return false
	}

	info, err := os.Stat(w.file.Name())
	return err == nil && info.Size() >= w.size
}

// openNext opens the share's newest file at first, and after that a new one.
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
			_ = os.Remove(filePath(w.dir, w.share.Name, old)) // what stays goes with the next file
		}
	}

	return nil
}

func (w *writer) open(number int) error {
	file, err := os.OpenFile(filePath(w.dir, w.share.Name, number), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}

	last := []byte{'\n'}
	info, err := file.Stat()
	if err == nil && info.Size() > 0 {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}

	if w.file != nil {
		w.file.Close()
	}
	w.file = file
	w.number = number
	w.size = info.Size()
	w.torn = last[0] != '\n'

	return nil
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.closed = true
	if w.file == nil {
		return nil
	}

	return cmp.Or(w.file.Sync(), w.file.Close())
}
