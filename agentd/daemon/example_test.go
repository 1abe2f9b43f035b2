package daemon_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
)

// A program can run the daemon itself, in place of 'didwba agentd run'.
func ExampleStart() {
	home, err := os.MkdirTemp("", "dw")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	d, err := daemon.Start(ctx, daemon.Config{Home: home, DefaultStore: agentd.StoreFile, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Panic(err)
	}
	owner, err := agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(home)})
	if err != nil {
		log.Panic(err)
	}
	defer owner.Close()
	status, err := owner.Status(ctx)
	fmt.Println(status.Identities, "identities", err)

	stop()
	fmt.Println("stopped", d.Wait())
	// Output:
	// 0 identities <nil>
	// stopped <nil>
}
