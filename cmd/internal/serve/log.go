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

// NewLogger returns a logger that never waits for out, so that a blocked log cannot block
// requests. Lines wait in a backlog of limited size. Lines that do not fit or cannot be written
// are counted, and the count is logged once out takes lines again.
//
// The function format makes the handler that formats lines. [Server.Serve] flushes the logger
// before it returns.
func NewLogger(out io.Writer, format func(io.Writer) slog.Handler) *slog.Logger {
	backlog := &logBacklog{out: out, format: format}

	return slog.New(backlogHandler{Handler: format(backlog), backlog: backlog})
}

// FlushLog waits for up to a second until a logger from [NewLogger] has written its backlog.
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

// A backlogHandler lets [FlushLog] and [DroppedLogLines] find a logger's backlog.
type backlogHandler struct {
	slog.Handler
	backlog *logBacklog
}

// A logBacklog takes one line in each Write. A writer goroutine passes the lines on to out,
// and runs only while there are any.
type logBacklog struct {
	out    io.Writer
	format func(io.Writer) slog.Handler

	mu       sync.Mutex
	lines    [][]byte
	size     int           // the size of all lines that are not written yet
	dropped  int           // the number of lines lost since the start
	reported int           // how many of the dropped lines the log has reported
	emptied  chan struct{} // closed when the writer goroutine ends, and nil while none runs
}

// Write queues one line, or drops it if the backlog is full. It never fails.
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

// writeAll is the writer goroutine.
func (b *logBacklog) writeAll() {
	for {
		b.reportDropped()

		lines := b.takeLines()
		if len(lines) == 0 {
			return
		}

		// Each line has a write of its own, so that it stays whole in a pipe that others write to.
		for _, line := range lines {
			_, err := b.out.Write(line)
			b.finishLine(line, err)
		}
	}
}

// takeLines returns the waiting lines. If there are none, it marks the writer goroutine as
// ended, and that goroutine must return.
func (b *logBacklog) takeLines() [][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()

	lines := b.lines
	b.lines = nil

	if len(lines) == 0 {
		close(b.emptied)
		b.emptied = nil
	}

	return lines
}

// finishLine frees a line's room in the backlog, and counts the line as dropped if its write failed.
func (b *logBacklog) finishLine(line []byte, writeErr error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.size -= len(line)
	if writeErr != nil {
		b.dropped++
	}
}

// reportDropped logs how many lines were lost since the last report, if any were.
func (b *logBacklog) reportDropped() {
	b.mu.Lock()
	unreported := b.dropped - b.reported
	b.mu.Unlock()

	if unreported == 0 {
		return
	}

	var line bytes.Buffer
	lineLogger := slog.New(b.format(&line))
	lineLogger.Warn("log lines were dropped, as the log was too slow or failed", "lines", unreported)

	if _, err := b.out.Write(line.Bytes()); err != nil {
		return // The report is tried again with the next line.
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
