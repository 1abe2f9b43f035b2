package serve

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	maxLogBacklog = 4 << 20 // bytes
	logFlushTime  = time.Second
)

// NewLogger returns a logger that never waits for out. Lines wait in a bounded
// backlog; those that do not fit or cannot be written are counted, and the count
// is logged once out takes lines again. [Server.Serve] flushes it at its end.
func NewLogger(out io.Writer, format func(io.Writer) slog.Handler) *slog.Logger {
	backlog := &logBacklog{out: out, format: format}

	return slog.New(backlogHandler{Handler: format(backlog), backlog: backlog})
}

// FlushLog gives the waiting lines of a logger from [NewLogger] a second to be written.
func FlushLog(log *slog.Logger) {
	if handler, ok := log.Handler().(backlogHandler); ok {
		handler.backlog.flush()
	}
}

// DroppedLogLines returns how many lines a logger from [NewLogger] has lost.
func DroppedLogLines(log *slog.Logger) int {
	handler, ok := log.Handler().(backlogHandler)
	if !ok {
		return 0
	}

	handler.backlog.mu.Lock()
	defer handler.backlog.mu.Unlock()

	return handler.backlog.dropped
}

// A backlogHandler lets the holder of a logger reach its backlog.
type backlogHandler struct {
	slog.Handler
	backlog *logBacklog
}

// A logBacklog takes one line in each Write, and passes them on from a goroutine
// that runs only while there are any.
type logBacklog struct {
	out    io.Writer
	format func(io.Writer) slog.Handler

	mu       sync.Mutex
	lines    [][]byte
	size     int           // of the lines that are not written yet
	dropped  int           // since the start
	reported int           // the part of dropped that the log has told of
	emptied  chan struct{} // nil unless the goroutine runs
}

func (b *logBacklog) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.size+len(line) > maxLogBacklog {
		b.dropped++
	} else {
		b.lines = append(b.lines, bytes.Clone(line))
		b.size += len(line)
	}

	if b.emptied == nil {
		b.emptied = make(chan struct{})
		go b.writeAll()
	}

	return len(line), nil
}

func (b *logBacklog) writeAll() {
	for {
		b.reportDropped()

		lines, more := b.take()
		if !more {
			return
		}

		// One write a line keeps lines whole in a pipe that others write to.
		for _, line := range lines {
			_, err := b.out.Write(line)
			b.release(line, err)
		}
	}
}

// take returns the waiting lines. If there are none, the goroutine must end.
func (b *logBacklog) take() (lines [][]byte, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()

	lines = b.lines
	b.lines = nil

	if len(lines) == 0 {
		close(b.emptied)
		b.emptied = nil
	}

	return lines, len(lines) > 0
}

func (b *logBacklog) release(line []byte, writeError error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.size -= len(line)
	if writeError != nil {
		b.dropped++
	}
}

func (b *logBacklog) reportDropped() {
	b.mu.Lock()
	unreported := b.dropped - b.reported
	b.mu.Unlock()

	if unreported == 0 {
		return
	}

	var line bytes.Buffer
	slog.New(b.format(&line)).Warn("log lines were dropped, as the log was too slow or failed", "lines", unreported)

	if _, err := b.out.Write(line.Bytes()); err != nil {
		return // the next line brings another try
	}

	b.mu.Lock()
	b.reported += unreported
	b.mu.Unlock()
}

func (b *logBacklog) flush() {
	b.mu.Lock()
	emptied := b.emptied
	b.mu.Unlock()

	if emptied == nil {
		return
	}

	select {
	case <-emptied:
	case <-time.After(logFlushTime):
	}
}
