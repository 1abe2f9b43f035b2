package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

// invitation is formatted with the agent's origin and the daemon's socket.
const invitation = `A weather WebAgent, made of two Go functions, is at %[1]s.
In another terminal, use the identity that is ready for you:

  export DIDWBA_SOCK=%[2]s DIDWBA_IDENTITY=alice
  didwba discover %[1]s
  didwba call %[1]s forecast city=Oslo days=2
  didwba call %[1]s forecast city=Lima --protocol a2a
  didwba call %[1]s subscribe city=Lagos --yes
  didwba audit %[1]s
  didwba agentd log

Ctrl-C stops it all, and removes the temporary folder.
`

// Serve keeps a WebAgent running on a loopback port until ctx ends. Port 0 is any free port.
func Serve(ctx context.Context, port int, out io.Writer, log *slog.Logger) (err error) {
	sandbox := &sandbox{}
	defer func() { err = errors.Join(err, sandbox.close()) }()

	if err := sandbox.open(ctx); err != nil {
		return err
	}

	identity, err := sandbox.createIdentity(ctx)
	if err != nil {
		return err
	}

	if err := sandbox.publish(ctx, identity); err != nil {
		return err
	}

	server, err := serve.Listen(ctx, serve.Config{Listen: strconv.Itoa(port), Logger: log})
	if err != nil {
		return err
	}
	defer server.Close()

	address := server.Addr().String()
	origin := "http://" + address

	config := webagent.Config{
		Origin:      origin,
		Name:        "Demo Weather",
		Description: "Made-up forecasts for three cities, and alerts that are never sent.",
		Authorize:   verifier.AnyCaller,
		Resolver:    sandbox.newResolver(),
		Logger:      log,
	}

	agent, err := webagent.New(config, weatherActions()...)
	if err != nil {
		return err
	}

	fmt.Fprintf(out, invitation, origin, agentd.SocketIn(sandbox.dir))
	log.Info("listening", "address", address)

	return server.Serve(ctx, agent)
}
