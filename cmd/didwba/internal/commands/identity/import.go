package identity

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func importCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "take over an identity that an official SDK made",
		ArgsUsage: "DIR",
		Description: "DIR holds did.json and its PEM keys. The files are only read.\n\n" +
			"Example: didwba import ./did_keys/user_1 --name alice",
		Flags:  []cli.Flag{cmdline.NameFlag(), cmdline.JSONFlag()},
		Action: g.importFolder,
	}
}

func (g *group) importFolder(c *cli.Context) error {
	dir, err := filepath.Abs(c.Args().First())
	if err != nil {
		return err
	}

	store, err := daemonconn.StoreSetting()
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	request := agentd.ImportRequest{Dir: dir, Name: c.String("name"), Store: store}

	imported, err := daemonconn.Call(c.Context, session, func(ctx context.Context) (agentd.Imported, error) {
		return session.Client.Import(ctx, request)
	})
	if err != nil {
		return daemonconn.OfferFileStore(err)
	}

	if err := g.Result(c, imported, imported.DID.String()); err != nil {
		return err
	}

	for _, skipped := range imported.Skipped {
		g.Notef("not imported: %s", skipped)
	}

	g.Notef("imported as %s into the %s store; the source files still hold the keys in the clear",
		imported.Name, imported.Store)

	return nil
}
