package serveflags

import (
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// NewLog returns a log on standard error that can neither stall nor end the process.
func NewLog(ui *terminal.UI, format func(io.Writer) slog.Handler) *slog.Logger {
	// With SIGPIPE caught, a write to a closed pipe fails and does not end the process.
	// signal.Ignore would do that too, but a daemon that this process starts would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	return serve.NewLogger(ui.Stderr, format)
}

// TextLog is the default format for [NewLog].
func TextLog(out io.Writer) slog.Handler { return slog.NewTextHandler(out, nil) }

func jsonLog(out io.Writer) slog.Handler { return slog.NewJSONHandler(out, nil) }
