package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/webagent"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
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
	path := flagText(c, "openapi")
	if config.File, err = textfile.Read(path, webagent.MaxFileSize); err != nil {
		return nil, fmt.Errorf("--openapi: %w", err)
	}
	config.Base, config.FreeForm = flagText(c, "openapi-base"), flagText(c, "free-form")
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
	for _, path := range []string{webagent.SignableDescription, webagent.SignableCard} {
		file := filepath.Join(dir, filepath.FromSlash(path))
		text, err := textfile.Read(file, 2*document.MaxSize)
		if err == nil {
			err = agent.UseSigned(path, text)
		}
		if err != nil {
			return withHint(fmt.Errorf("%s: %w", file, err), "write it with 'didwba describe --identity NAME --dir %s' and this gateway's --origin and --openapi flags", shellQuote(dir))
		}
	}
	return nil
}

func describeCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "describe",
		Usage: "write a service's descriptions for agents, as static files",
		Description: "It writes those of ANP and AWAS, and llms.txt. With --identity it signs the ANP\n" +
			"description and also writes a signed A2A card, for 'didwba gateway --signed'.\n\n" +
			"Example: didwba describe --openapi api.yaml --origin https://api.example.com --dir ./site",
		Flags: append(openAPIFlags(),
			listFlag("origin", "the service's public `URL` (required)"),
			&cli.StringFlag{Name: "dir", Usage: "the `WEBROOT` that this origin serves (required)"},
			&cli.StringFlag{Name: "identity", Usage: "sign as the identity with this `NAME` or DID"}, jsonFlag()),
		Action: u.describe,
	}
}

func (u *ui) describe(c *cli.Context) error {
	dir := flagText(c, "dir")
	if dir == "" || !c.IsSet("openapi") {
		return usagef(c, "name the file with --openapi, and the web root with --dir")
	}
	origins, err := publicOrigins(c)
	if err != nil {
		return err
	}
	agent, err := loadAgent(c, webagent.Config{Origin: origins[0], Static: true})
	if err != nil {
		return err
	}
	for _, skipped := range agent.Skipped {
		u.notef("left out: %s", skipped)
	}
	files := agent.Files()
	if !c.IsSet("identity") {
		delete(files, webagent.SignableCard)
	} else if err := u.signDescriptions(c, files, origins[0].Host); err != nil {
		return err
	}
	var written []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file := filepath.Join(dir, filepath.FromSlash(path))
		if err := atomicfile.MakeFolder(filepath.Dir(file), 0o755); err != nil { // for the web server
			return err
		}
		if err := atomicfile.Write(file, files[path], 0o644); err != nil {
			return err
		}
		written = append(written, file)
	}
	return u.result(c, struct {
		Files []string `json:"files"`
	}{written}, strings.Join(written, "\n"))
}

func (u *ui) signDescriptions(c *cli.Context, files map[string][]byte, host string) error {
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	description, card := files[webagent.SignableDescription], files[webagent.SignableCard]
	if files[webagent.SignableDescription], err = ask(c.Context, s, func(ctx context.Context) ([]byte, error) {
		return s.client.SignDescription(ctx, description, host)
	}); err != nil {
		return err
	}
	if files[webagent.SignableCard], err = ask(c.Context, s, func(ctx context.Context) ([]byte, error) { return s.client.SignCard(ctx, card) }); err == nil {
		u.notef("the A2A card names an endpoint that only 'didwba gateway --openapi' has")
	}
	return err
}
