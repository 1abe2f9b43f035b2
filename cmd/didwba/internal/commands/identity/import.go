package identity

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func importCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "take over an identity that an official SDK made",
		ArgsUsage: "DIR",
		Description: "DIR holds did.json and its PEM keys. The files are only read.\n\n" +
			"Example: didwba import ./did_keys/user_1 --name alice",
		Flags:  []cli.Flag{cmdline.NameFlag(), cmdline.JsonFlag()},
		Action: u.importFolder,
	}
}

func (u *group) importFolder(c *cli.Context) (err error) {
	request := agentd.ImportRequest{Name: c.String("name")}
	if request.Dir, err = filepath.Abs(c.Args().First()); err != nil {
		return err
	}
	if request.Store, err = daemonconn.StoreSetting(); err != nil {
		return err
	}
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	imported, err := daemonconn.Ask(c.Context, s, func(ctx context.Context) (agentd.Imported, error) { return s.Client.Import(ctx, request) })
	if err != nil {
		return daemonconn.OfferFileStore(err)
	}
	if err := u.Result(c, imported, imported.DID.String()); err != nil {
		return err
	}
	for _, skipped := range imported.Skipped {
		u.Notef("not imported: %s", skipped)
	}
	u.Notef("imported as %s into the %s store; the source files still hold the keys in the clear", imported.Name, imported.Store)
	return nil
}
