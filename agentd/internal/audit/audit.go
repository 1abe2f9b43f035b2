// Package audit is the daemon's log on disk: numbered files of JSON lines, of
// which the oldest is deleted as a new one starts. Call [Open].
package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/wire"
)

const (
	version = 1
	// FileSize is the usual size at which a new file starts.
	FileSize = 16 << 20
	maxFiles = 4
	// maxText bounds each field that a client writes, so that lines stay short.
	maxText = 512
)

// A line is the stored form of an event.
type line struct {
	Version int `json:"v"`
	agentd.Event
}

// A Log is safe for concurrent use. Readers take no lock, so none holds up a writer.
type Log struct {
	dir      string
	fileSize int64

	mu     sync.Mutex
	file   *os.File
	number int
	size   int64
	torn   bool // the last line may have no end
}

// Open continues the log in dir.
func Open(dir string, fileSize int64) (*Log, error) {
	l := &Log{dir: dir, fileSize: fileSize}
	numbers, err := l.numbers()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	last := 1
	if len(numbers) > 0 {
		last = numbers[len(numbers)-1]
	}
	return l, l.use(last)
}

func (l *Log) path(number int) string { return filepath.Join(l.dir, fmt.Sprintf("%08d.log", number)) }

// numbers lists the files, oldest first.
func (l *Log) numbers() (numbers []int, err error) {
	files, err := os.ReadDir(l.dir)
	for _, file := range files {
		if n, err := strconv.Atoi(strings.TrimSuffix(file.Name(), ".log")); err == nil && filepath.Base(l.path(n)) == file.Name() {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// use makes a file the one that is appended to.
func (l *Log) use(number int) error {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path(number), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	last := []byte{'\n'}
	if err == nil && info.Size() > 0 {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.number, l.size, l.torn = file, number, info.Size(), last[0] != '\n'
	numbers, _ := l.numbers() // what stays now goes with the next file
	for _, old := range numbers {
		if old <= number-maxFiles {
			_ = os.Remove(l.path(old))
		}
	}
	return nil
}

// Append writes one line. It survives the process's death; with durable, which
// costs a disk's flush, also the machine's.
func (l *Log) Append(e agentd.Event, durable bool) error {
	for _, text := range [...]*string{&e.Identity, &e.Method, &e.Origin, &e.Path, &e.Detail} {
		*text = tame(*text)
	}
	text, err := json.Marshal(line{version, e})
	if err != nil {
		return err
	}
	text = append(text, '\n')

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return fs.ErrClosed
	}
	// Lines written to a file that someone has deleted or emptied would reach no reader.
	if info, err := os.Stat(l.file.Name()); err != nil || info.Size() < l.size || l.size >= l.fileSize {
		if err := l.use(l.number + 1); err != nil {
			return err
		}
	}
	if l.torn {
		text = append([]byte{'\n'}, text...)
	}
	n, err := l.file.Write(text)
	l.size, l.torn = l.size+int64(n), err != nil
	if err == nil && durable {
		err = l.file.Sync()
	}
	return err
}

// tame shortens a client's text, and percent-encodes what does not print. JSON
// alone would let through the C1 controls, which terminals obey.
func tame(text string) string {
	if len(text) <= maxText && wire.Printable(text) {
		return text
	}
	var tamed strings.Builder
	for _, r := range text {
		switch {
		case tamed.Len() >= maxText:
			return tamed.String() + "..."
		case unicode.IsPrint(r):
			tamed.WriteRune(r)
		default:
			tamed.WriteString(url.PathEscape(string(r)))
		}
	}
	return tamed.String()
}

// Close flushes the log, and ends all writing.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	l.file = nil
	return cmp.Or(file.Sync(), file.Close())
}
