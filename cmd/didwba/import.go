package main

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func importCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "take over an identity that an official SDK made",
		ArgsUsage: "DIR",
		Description: "DIR holds did.json and its PEM keys. The files are only read.\n\n" +
			"Example: didwba import ./did_keys/user_1 --name alice",
		Flags:  []cli.Flag{nameFlag(), jsonFlag()},
		Action: u.importFolder,
	}
}

func (u *ui) importFolder(c *cli.Context) (err error) {
	request := agentd.ImportRequest{Name: c.String("name")}
	if request.Dir, err = filepath.Abs(c.Args().First()); err != nil {
		return err
	}
	if request.Store, err = storeSetting(); err != nil {
		return err
	}
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	imported, err := ask(c.Context, s, func(ctx context.Context) (agentd.Imported, error) { return s.client.Import(ctx, request) })
	if err != nil {
		return offerFileStore(err)
	}
	if err := u.result(c, imported, imported.DID.String()); err != nil {
		return err
	}
	for _, skipped := range imported.Skipped {
		u.notef("not imported: %s", skipped)
	}
	u.notef("imported as %s into the %s store; the source files still hold the keys in the clear", imported.Name, imported.Store)
	return nil
}
