package serving

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/serveflags"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/webagent"
)

// openAPIFlags are shared by gateway and describe, which must agree on them.
func openAPIFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "openapi", Usage: "describe the service to agents, from the OpenAPI 3 in `FILE`"},
		&cli.StringFlag{Name: "openapi-base", Usage: "its operations are below `PATH`", DefaultText: "the path of its first server"},
		&cli.StringSliceFlag{Name: "exclude", Usage: "leave the operation with this `ID`, or 'METHOD /path', out of the descriptions"},
		&cli.StringFlag{Name: "free-form", Usage: "give messages in words to the operation with this `ID`"},
	}
}

// loadAgent reads [openAPIFlags] into config.
func loadAgent(c *cli.Context, config webagent.Config) (_ *webagent.Agent, err error) {
	path := cmdline.FlagText(c, "openapi")
	if config.File, err = textfile.Read(path, webagent.MaxFileSize); err != nil {
		return nil, fmt.Errorf("--openapi: %w", err)
	}

	config.Base = cmdline.FlagText(c, "openapi-base")
	config.FreeForm = cmdline.FlagText(c, "free-form")
	for _, name := range c.StringSlice("exclude") {
		config.Exclude = append(config.Exclude, strings.TrimSpace(name))
	}

	agent, err := webagent.Load(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}

// useSigned has agent serve what describe signed into dir.
func useSigned(agent *webagent.Agent, dir string) error {
	err := agent.UseSigned(func(path string) ([]byte, error) {
		return textfile.Read(filepath.Join(dir, filepath.FromSlash(path)), 2*document.MaxSize)
	})
	if err != nil {
		return terminal.WithHint(fmt.Errorf("--signed %s: %w", dir, err),
			"write it with 'didwba describe --identity NAME --dir %s' and this gateway's "+
				"--origin, --openapi, --policy and --allow flags", terminal.ShellQuote(dir))
	}

	return nil
}

func describeCommand(u *group) *cli.Command {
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
			cmdline.JsonFlag()),
		Action: u.describe,
	}
}

func (u *group) describe(c *cli.Context) error {
	dir := cmdline.FlagText(c, "dir")
	if dir == "" || !c.IsSet("openapi") {
		return cmdline.UsageErrorf(c, "name the file with --openapi, and the web root with --dir")
	}

	origins, err := serveflags.PublicOrigins(c)
	if err != nil {
		return err
	}

	catalog, err := u.staticCatalog(c, origins[0])
	if err != nil {
		return err
	}

	files := catalog.Files()
	if !c.IsSet("identity") {
		delete(files, webagent.SignableCard)
	} else if err := u.signDescriptions(c, files, origins[0].Host); err != nil {
		return err
	}

	changes, err := webagent.WriteFolder(dir, files)
	if err != nil {
		return err
	}

	for _, file := range changes.Removed {
		u.Notef("removed %s, which an earlier run signed; --identity writes it again", file)
	}
	for _, file := range changes.LeftAlone {
		u.Notef("left alone: %s is not as describe wrote it; move it away to have describe's own written", file)
	}
	return u.Result(c, changes, strings.Join(changes.Written, "\n"))
}

// staticCatalog returns what may be described without a gateway, and says what is left out.
func (u *group) staticCatalog(c *cli.Context, origin wire.Origin) (*webagent.Catalog, error) {
	agent, err := loadAgent(c, webagent.Config{Origin: origin, Static: true})
	if err != nil {
		return nil, err
	}
	for _, skipped := range agent.Skipped {
		u.Notef("left out: %s", skipped)
	}

	if !c.IsSet("policy") && !c.IsSet("allow") {
		return agent.Catalog(nil), nil
	}

	sources, err := rules(c, cmdline.FlagText(c, "policy"))
	if err != nil {
		return nil, err
	}
	loaded, err := sources.Load()
	if err != nil {
		return nil, err
	}

	catalog := agent.Catalog(loaded)
	if levels := loaded.Levels(); len(levels) > 0 {
		shown, all := catalog.Counts()
		u.Notef("describing %d of %d operations: those of the lowest level, %s", shown, all, levels[len(levels)-1])
	}
	return catalog, nil
}

func (u *group) signDescriptions(c *cli.Context, files map[string][]byte, host string) error {
	session, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}

	description, err := daemonconn.Ask(c.Context, session, func(ctx context.Context) ([]byte, error) {
		return session.Client.SignDescription(ctx, files[webagent.SignableDescription], host)
	})
	if err != nil {
		return err
	}

	card, err := daemonconn.Ask(c.Context, session, func(ctx context.Context) ([]byte, error) {
		return session.Client.SignCard(ctx, files[webagent.SignableCard])
	})
	if err != nil {
		return err
	}

	files[webagent.SignableDescription] = description
	files[webagent.SignableCard] = card
	u.Notef("the A2A card names an endpoint that only 'didwba gateway --openapi' has")

	return nil
}
