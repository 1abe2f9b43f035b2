package serving

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/internal/webroot"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent/openapi"
)

func describeCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "describe",
		Usage: "write a service's descriptions for agents, as static files",
		Description: "It writes those of ANP and AWAS, and llms.txt, and leaves alone any file that it did\n" +
			"not write. With --identity it signs the ANP description and also writes a signed A2A\n" +
			"card, for 'didwba gateway --signed'. Given the gateway's --policy and --allow, it\n" +
			"describes only what the lowest level may call.\n\n" +
			"Example: didwba describe --openapi api.yaml --origin https://api.example.com --dir ./site",
		Flags: append(openAPIFlags(),
			cmdline.ListFlag("origin", "the service's public `URL` (required)"),
			&cli.StringFlag{Name: "dir", Usage: "the `WEBROOT` that this origin serves (required)"},
			&cli.StringFlag{Name: "policy", Usage: "leave out what the gateway's policy `FILE` reserves"},
			cmdline.ListFlag("allow", "the gateway's own --allow `PATTERN`, which may make its lowest level"),
			&cli.StringFlag{Name: "identity", Usage: "sign as the identity with this `NAME` or DID"},
			cmdline.JSONFlag()),
		Action: g.describe,
	}
}

func (g *group) describe(c *cli.Context) error {
	dir := cmdline.FlagText(c, "dir")
	if dir == "" || !c.IsSet("openapi") {
		return cmdline.UsageErrorf(c, "name the file with --openapi, and the web root with --dir")
	}

	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return err
	}

	files, err := g.staticDescriptions(c, origins[0])
	if err != nil {
		return err
	}

	if c.IsSet("identity") {
		if err := g.signDescriptions(c, files, origins[0].Host); err != nil {
			return err
		}
	} else {
		// The card needs a gateway, and a gateway writes its own unsigned card.
		delete(files, webroot.CardPath)
	}

	changes, err := webroot.Write(dir, files)
	if err != nil {
		return err
	}

	for _, file := range changes.Removed {
		g.Notef("removed %s, which an earlier run signed; --identity writes it again", file)
	}
	for _, file := range changes.LeftAlone {
		g.Notef("left alone: %s is not as describe wrote it; move it away to have describe's own written", file)
	}

	return g.Result(c, changes, strings.Join(changes.Written, "\n"))
}

// staticDescriptions returns the files to write, by URL path, and says what they leave out.
func (g *group) staticDescriptions(c *cli.Context, origin wire.Origin) (map[string][]byte, error) {
	service, err := loadService(c, openapi.Config{Origin: origin.String()})
	if err != nil {
		return nil, err
	}

	for _, skipped := range service.Skipped {
		g.Notef("left out: %s", skipped)
	}

	rules, err := optionalPolicy(c)
	if err != nil {
		return nil, err
	}

	static := service.Describe(rules)
	for _, skipped := range static.Skipped {
		g.Notef("left out: %s", skipped)
	}
	for _, part := range static.Unchecked {
		g.Notef("cannot be checked here, so the service must check it: %s", part)
	}

	if rules != nil && len(rules.Levels()) > 0 {
		levels := rules.Levels()
		lowest := levels[len(levels)-1]
		g.Notef("describing %d of %d operations: those of the lowest level, %s",
			static.Described, static.Offered, lowest)
	}

	return static.Files, nil
}

// optionalPolicy loads the policy of --policy and --allow. It returns nil if neither is given.
func optionalPolicy(c *cli.Context) (*policy.Policy, error) {
	if !c.IsSet("policy") && !c.IsSet("allow") {
		return nil, nil
	}

	source, err := policySource(c, cmdline.FlagText(c, "policy"))
	if err != nil {
		return nil, err
	}

	return source.Load()
}

// signDescriptions has the daemon sign the ANP description and the A2A card, and puts the signed ones in files.
func (g *group) signDescriptions(c *cli.Context, files map[string][]byte, host string) error {
	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	description, err := daemonconn.Call(c.Context, session, func(ctx context.Context) ([]byte, error) {
		return session.Client.SignDescription(ctx, files[webroot.DescriptionPath], host)
	})
	if err != nil {
		return err
	}

	card, err := daemonconn.Call(c.Context, session, func(ctx context.Context) ([]byte, error) {
		return session.Client.SignCard(ctx, files[webroot.CardPath])
	})
	if err != nil {
		return err
	}

	files[webroot.DescriptionPath] = description
	files[webroot.CardPath] = card
	g.Notef("the A2A card names an endpoint that only 'didwba gateway --openapi' has")

	return nil
}
