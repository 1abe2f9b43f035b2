package serveflags

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// CatchHangups keeps SIGHUP from ending the process. Call it before the server's files are
// read, and give the channel to [ReloadOn] once the server runs.
func CatchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)

	return hangups
}

// ReloadOn calls reload at each SIGHUP and logs the outcome, until the context ends.
func ReloadOn(ctx context.Context, hangups <-chan os.Signal, log *slog.Logger, reload func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}

		if err := reload(); err != nil {
			log.Error("reload failed; what could not be read stays as it was", "cause", err)
		} else {
			log.Info("reloaded")
		}
	}
}
