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

func newCommand(g *group) *cli.Command {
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
			cmdline.SwitchFlag("w3c-proof",
				"write the proof for W3C libraries; the official SDKs, as of 0.9.2, refuse that form"),
			cmdline.JSONFlag(),
		},
		Action: g.create,
	}
}

func (g *group) create(c *cli.Context) error {
	location := c.Args().First()
	if _, err := did.FromURL(location); err != nil {
		return cmdline.UsageError(c, err)
	}

	store, err := daemonconn.StoreSetting()
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	request := agentd.CreateRequest{
		Location: location,
		Profile:  did.Profile(strings.ToLower(cmdline.FlagText(c, "profile"))),
		W3CProof: c.Bool("w3c-proof"),
		Name:     c.String("name"),
		Store:    store,
	}

	identity, err := daemonconn.Call(c.Context, session, func(ctx context.Context) (agentd.Identity, error) {
		return session.Client.Create(ctx, request)
	})
	if agentd.CodeOf(err) == agentd.CodeBadRequest {
		return cmdline.UsageError(c, err)
	}
	if err != nil {
		return daemonconn.OfferFileStore(err)
	}

	if err := g.Result(c, identity, identity.DID.String()); err != nil {
		return err
	}

	g.Notef("made %s, with its keys in the %s store", identity.Name, identity.Store)
	g.Notef("verifiers will look for its document at %s", identity.DID.URL())

	host := identity.DID.Host()
	g.Notef("next, if %s is a didwba host, publish with --to https://%s and your --invite-file;", host, host)
	g.Notef("otherwise, with the folder that it serves in place of ./site, run:")
	g.Notef("  didwba publish --identity %s --dir ./site", identity.Name)

	return nil
}
