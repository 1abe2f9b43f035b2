package identity

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/did"
)

func newCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "new",
		Usage:     "make an identity, with its keys in the OS keyring",
		ArgsUsage: "HOST[:PORT][/PATH]",
		Description: "Name a place where you can serve a file over HTTPS. With DIDWBA_STORE=file\n" +
			"the keys go to an encrypted file instead.\n\n" +
			"Example: didwba new example.com/agents/alice",
		Flags: []cli.Flag{
			cmdline.NameFlag(),
			&cli.StringFlag{Name: "profile", Value: "e1", Usage: "the `KIND` of DID: e1, k1, plain or web"},
			cmdline.SwitchFlag("w3c-proof", "write the proof for W3C libraries; the official SDKs, as of 0.9.2, refuse that form"),
			cmdline.JsonFlag(),
		},
		Action: u.create,
	}
}

func (u *group) create(c *cli.Context) error {
	request := agentd.CreateRequest{
		Location: c.Args().First(),
		Profile:  did.Profile(strings.ToLower(cmdline.FlagText(c, "profile"))),
		W3CProof: c.Bool("w3c-proof"),
		Name:     c.String("name"),
	}
	if _, err := did.FromURL(request.Location); err != nil {
		return cmdline.UsageError(c, err)
	}
	var err error
	if request.Store, err = daemonconn.StoreSetting(); err != nil {
		return err
	}
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	identity, err := daemonconn.Ask(c.Context, s, func(ctx context.Context) (agentd.Identity, error) { return s.Client.Create(ctx, request) })
	if agentd.CodeOf(err) == agentd.CodeBadRequest {
		return cmdline.UsageError(c, err)
	} else if err != nil {
		return daemonconn.OfferFileStore(err)
	}
	if err := u.Result(c, identity, identity.DID.String()); err != nil {
		return err
	}
	u.Notef("made %s, with its keys in the %s store", identity.Name, identity.Store)
	u.Notef("verifiers will look for its document at %s", identity.DID.URL())
	u.Notef("next, if %[1]s is a didwba host, publish with --to https://%[1]s and your --invite-file;", identity.DID.Host())
	u.Notef("otherwise, with the folder that it serves in place of ./site, run:")
	u.Notef("  didwba publish --identity %s --dir ./site", identity.Name)
	return nil
}
