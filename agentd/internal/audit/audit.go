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

// A storedEvent is one line of a log file.
type storedEvent struct {
	Version int `json:"v"`
	agentd.Event
	// Serial orders events that have the same time. It starts afresh with each run of the daemon.
	Serial uint64 `json:"n,omitempty"`
}

// A Share is a part of the log that only its own events can fill.
type Share struct {
	// Name starts the names of its files. It may be empty.
	Name string
	// FileSize is the size at which a new file starts. Four files are kept.
	FileSize int64
}

// A Log is an open audit log, safe for concurrent use. Readers take no lock, so none holds up a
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

// Append writes one event, which then survives the death of the process. With durable
// it also flushes the file, so that the event survives a crash of the machine.
func (l *Log) Append(share Share, event agentd.Event, durable bool) error {
	for _, field := range [...]*string{&event.Identity, &event.Method, &event.Origin, &event.Path, &event.Detail} {
		*field = sanitize(*field)
	}

	serial := l.serial.Add(1)
	text, err := json.Marshal(storedEvent{Version: version, Event: event, Serial: serial})
	if err != nil {
		return err
	}

	shareWriter, err := l.writerOf(share)
	if err != nil {
		return err
	}

	err = shareWriter.append(append(text, '\n'), durable)
	l.appended.Add(1)

	return err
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

// sanitize shortens a client's text, and percent-encodes what does not print. JSON
// alone would let through the C1 controls, which terminals obey.
func sanitize(text string) string {
	if len(text) <= maxText && wire.Printable(text) {
		return text
	}

	var safe strings.Builder
	for _, char := range text {
		if safe.Len() >= maxText {
			return safe.String() + "..."
		}

		if unicode.IsPrint(char) {
			safe.WriteRune(char)
		} else {
			safe.WriteString(url.PathEscape(string(char)))
		}
	}

	return safe.String()
}

// Close flushes the log, and ends all writing.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()

	var failures []error
	for _, shareWriter := range l.writers {
		failures = append(failures, shareWriter.close())
	}
	l.writers = nil

	return errors.Join(failures...)
}
