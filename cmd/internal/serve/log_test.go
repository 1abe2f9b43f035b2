package serve

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A logReader takes lines only as it is allowed to.
type logReader struct {
	resumed chan struct{}
	delay   time.Duration
	failure error
	lines   []string
}

func (r *logReader) Write(line []byte) (int, error) {
	if r.resumed != nil {
		<-r.resumed
	}

	time.Sleep(r.delay)

	if r.failure != nil {
		return 0, r.failure
	}

	r.lines = append(r.lines, string(line))

	return len(line), nil
}

func jsonLog(out io.Writer) *slog.Logger {
	return NewLogger(out, func(w io.Writer) slog.Handler { return slog.NewJSONHandler(w, nil) })
}

func TestAStalledLogDropsLinesAndSaysHowMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 1000

		reader := &logReader{resumed: make(chan struct{})}
		log := jsonLog(reader)

		for range total {
			log.Info(strings.Repeat("x", 10<<10))
		}

		FlushLog(log) // it gives up
		close(reader.resumed)
		FlushLog(log)

		dropped := DroppedLogLines(log)
		if dropped < total/2 || len(reader.lines) != total-dropped+1 {
			t.Fatalf("%d lines were dropped and %d written, of %d", dropped, len(reader.lines), total)
		}

		if report := fmt.Sprintf(`"lines":%d}`, dropped); !strings.Contains(strings.Join(reader.lines, ""), report) {
			t.Errorf("no line has %s", report)
		}
	})
}

func TestALogThatFailedReportsItsLossLater(t *testing.T) {
	reader := &logReader{failure: errors.New("no space left")}
	log := jsonLog(reader)

	log.Info("one")
	log.Info("two")
	FlushLog(log)

	reader.failure = nil
	log.Info("three")
	FlushLog(log)

	if len(reader.lines) != 2 || !strings.Contains(reader.lines[0], `"lines":2}`) {
		t.Errorf("the log has %q", reader.lines)
	}
}

func TestASlowLogKeepsEveryLineInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := &logReader{delay: time.Millisecond}
		log := jsonLog(reader)

		for i := range 500 {
			log.Info("line", "number", i)
		}

		FlushLog(log)

		if len(reader.lines) != 500 {
			t.Fatalf("%d lines were written", len(reader.lines))
		}

		for i, line := range reader.lines {
			if !strings.Contains(line, fmt.Sprintf(`"number":%d}`, i)) {
				t.Fatalf("line %d is %s", i, line)
			}
		}
	})
}
