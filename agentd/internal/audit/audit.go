// Package audit is the daemon's log on disk. Call [Open].
//
// The log is split into shares, so that no caller's events push out another's.
// Each [Share] is a few numbered files of JSON lines, of which the oldest is
// deleted as a new one starts. A [Reader] merges them by time.
package audit

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/wire"
)

const (
	version = 1
	// maxText bounds each field that a client writes, so that lines stay short.
	maxText = 512
)

// A line is the stored form of an event.
type line struct {
	Version int `json:"v"`
	agentd.Event
	// Serial orders the events of one tick of a coarse clock. Each run counts afresh.
	Serial uint64 `json:"n,omitempty"`
}

// A Share is a part of the log that only its own events can fill.
type Share struct {
	// Name starts the names of its files. It may be empty.
	Name string
	// FileSize is the size at which a new file starts. Four files are kept.
	FileSize int64
}

// A Log is safe for concurrent use. Readers take no lock, so none holds up a
// writer, and no share waits for another's flush.
type Log struct {
	dir      string
	serial   atomic.Uint64
	appended atomic.Uint64 // rises once a line can be read

	mu      sync.Mutex
	writers map[string]*writer // by share; nil once closed
}

// Open continues the log in dir.
func Open(dir string) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}

	return &Log{dir: dir, writers: map[string]*writer{}}, nil
}

// Append writes one line. It survives the process's death; with durable, which
// costs a disk's flush, also the machine's.
func (l *Log) Append(share Share, e agentd.Event, durable bool) error {
	for _, text := range [...]*string{&e.Identity, &e.Method, &e.Origin, &e.Path, &e.Detail} {
		*text = tame(*text)
	}

	text, err := json.Marshal(line{Version: version, Event: e, Serial: l.serial.Add(1)})
	if err != nil {
		return err
	}

	w, err := l.writerOf(share)
	if err != nil {
		return err
	}

	defer l.appended.Add(1)
	return w.append(append(text, '\n'), durable)
}

func (l *Log) writerOf(share Share) (*writer, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.writers == nil {
		return nil, fs.ErrClosed
	}
	if l.writers[share.Name] == nil {
		l.writers[share.Name] = &writer{dir: l.dir, share: share}
	}

	return l.writers[share.Name], nil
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

	var failures []error
	for _, w := range l.writers {
		failures = append(failures, w.close())
	}
	l.writers = nil

	return errors.Join(failures...)
}
