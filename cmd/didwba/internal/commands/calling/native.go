package calling

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
)

func siteCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "site",
		Usage: "read and write a site that offers the Agent Native Web contract",
		Description: "A write goes preview, commit, receipt. With no manifest at TARGET, the exit status is 4.\n\n" +
			"Example: didwba site query shop.example.com text=backpack --token-file token",
		Subcommands: []*cli.Command{
			u.onSite(u.siteManifest, &cli.Command{
				Name: "manifest", Usage: "print the site's manifest", ArgsUsage: "TARGET",
				Description: "Example: didwba site manifest shop.example.com",
			}),
			u.onSite(u.siteCapabilities, &cli.Command{
				Name: "capabilities", Usage: "list its features and actions", ArgsUsage: "TARGET",
				Description: "Example: didwba site capabilities shop.example.com",
			}),
			u.onSite(u.siteQuery, &cli.Command{
				Name: "query", Usage: "search it", ArgsUsage: "TARGET [name=value...]",
				Description: "The words are the filter. Write name:=JSON for a value that is not text.\n\n" +
					"Example: didwba site query shop.example.com colour=blue max_price_minor=15000",
				Flags: []cli.Flag{
					inputFlag("the filter"),
					&cli.StringFlag{Name: "operation", Value: "products.search", Usage: "run the search with this `NAME`"},
					&cli.IntFlag{Name: "limit", Usage: "return `N` items at most, up to 100", DefaultText: "the site's choice"},
				},
			}),
			u.onSite(u.siteAsk, &cli.Command{
				Name: "ask", Usage: "search it in plain words", ArgsUsage: "TARGET TEXT [TEXT...]",
				Description: "Example: didwba site ask shop.example.com a waterproof backpack",
			}),
			u.onSite(u.siteGet, &cli.Command{
				Name: "get", Usage: "print one of its pages in a form for agents", ArgsUsage: "TARGET PATH",
				Description: "Example: didwba site get shop.example.com /products/product:pack --as markdown",
				Flags:       []cli.Flag{&cli.StringFlag{Name: "as", Value: "agent", Usage: "ask for this `FORM`: agent, ld, markdown, html or a media type"}},
			}),
			siteStateCommand(u), siteEventsCommand(u), siteMediaCommand(u), siteDataCommand(u),
			sitePreviewCommand(u), siteCommitCommand(u), siteReceiptCommand(u),
		},
	}
}

func inputFlag(what string) cli.Flag {
	return &cli.StringFlag{Name: "input", Usage: "take " + what + " from the JSON object in `FILE`, or - for stdin"}
}

// onSite completes a command whose first argument is a site with a manifest.
func (u *group) onSite(run func(*cli.Context, *native.Site) error, command *cli.Command) *cli.Command {
	command.Flags = append(siteFlags(), command.Flags...)
	command.Action = func(c *cli.Context) error {
		v, err := u.openSite(c, native.Protocol{})
		if err != nil {
			return err
		}
		site, err := native.OpenWith(c.Context, v.Client, v.Calls, v.target)
		switch {
		case errors.Is(err, native.ErrNoManifest):
			return terminal.WithHint(terminal.WithStatus(err, terminal.ExitUnsupported), "'didwba discover' tries the other protocols, and 'didwba form' is for plain HTML")
		case errors.Is(err, http.ErrSchemeMismatch):
			return terminal.WithHint(err, "for a site with no TLS, start the target with http://")
		case err == nil:
			err = run(c, site)
		}
		if err != nil {
			return explainCall(c, err)
		}
		return nil
	}
	return command
}

// explainNative returns nil for an error that is not particular to the protocol.
func explainNative(c *cli.Context, err error) error {
	commit := "didwba site commit " + terminal.ShellQuote(c.Args().First())
	if unclear, ok := errors.AsType[*native.UnclearError](err); ok {
		return terminal.WithHint(err, "to find out, run with the same credentials: %s %s", commit, terminal.ShellQuote(unclear.PreviewID))
	}
	switch {
	case errors.Is(err, native.ErrStale):
		return terminal.WithHint(terminal.WithStatus(err, terminal.ExitApproval), "this request changed nothing; make a new preview, and approve that")
	case errors.Is(err, native.ErrConfirmation):
		return terminal.WithHint(terminal.WithStatus(err, terminal.ExitApproval), "to confirm it, run: %s PREVIEW", commit)
	}
	return nil
}

// operand is the argument after the site, without the spaces that a paste may add.
func operand(c *cli.Context) string { return strings.TrimSpace(c.Args().Get(1)) }

func (u *group) siteManifest(_ *cli.Context, site *native.Site) error { return u.JSON(site.Manifest()) }

func (u *group) siteCapabilities(c *cli.Context, site *native.Site) error {
	offer, err := site.Capabilities(c.Context)
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		u.Linef("supported: %s", cmp.Or(strings.Join(offer.Supported, ", "), "-"))
		u.Linef("unsupported: %s", cmp.Or(strings.Join(offer.Unsupported, ", "), "-"))
	}
	t := terminal.Table{Heading: "ACTION RISK CONFIRMATION ARGUMENTS DESCRIPTION", Empty: "it lists no action"}
	for _, a := range offer.Actions {
		confirmation, description := "", a.Description
		if a.RequiresConfirmation {
			confirmation = "required"
		}
		if a.UnavailableReason != "" {
			description = "(" + a.UnavailableReason + ") " + description
		}
		t.Add(brief(a.Name, 200), brief(a.Risk, 20), confirmation, brief(signature(client.Action{InputSchema: a.InputSchema}), 40), brief(description, 100))
	}
	return u.Table(c, offer.Raw, t)
}

// filterSchema has the filters of products.search that are not text. No site publishes its own.
const filterSchema = `{"properties": {"max_price_minor": {"type": "integer"}, "in_stock": {"type": "boolean"}}}`

func (u *group) siteQuery(c *cli.Context, site *native.Site) error {
	filter, err := u.arguments(c, &client.Action{InputSchema: json.RawMessage(filterSchema)}, c.Args().Tail())
	if err != nil {
		return err
	}
	matches, err := site.Query(c.Context, native.Query{Operation: cmdline.FlagText(c, "operation"), Filter: filter, Limit: c.Int("limit")})
	if err != nil {
		return err
	}
	return u.printMatches(c, matches)
}

func (u *group) siteAsk(c *cli.Context, site *native.Site) error {
	matches, err := site.Ask(c.Context, strings.Join(c.Args().Tail(), " "))
	if err != nil {
		return err
	}
	return u.printMatches(c, matches)
}

func (u *group) printMatches(c *cli.Context, matches *native.Matches) error {
	t := terminal.Table{Heading: "ID NAME DESCRIPTION", Empty: "nothing matches"}
	for _, raw := range matches.Items {
		item := document.Lenient[struct{ ID, Identifier, Name, Description string }](raw)
		t.Add(cmp.Or(item.ID, item.Identifier), brief(item.Name, 60), brief(cmp.Or(item.Description, compact(raw)), 100))
	}
	if matches.Total > len(matches.Items) {
		u.Notef("these are %d of %d; raise --limit or narrow the filter", len(matches.Items), matches.Total)
	}
	return u.Table(c, matches.Raw, t)
}

func compact(raw json.RawMessage) string {
	var line bytes.Buffer
	_ = json.Compact(&line, raw) // it has been parsed, or is absent
	return line.String()
}

func (u *group) siteGet(c *cli.Context, site *native.Site) error {
	form := strings.ToLower(cmdline.FlagText(c, "as"))
	mediaType := cmp.Or(map[string]string{"agent": "application/agent+json", "ld": "application/ld+json", "markdown": "text/markdown", "html": "text/html"}[form], form)
	if !strings.Contains(mediaType, "/") {
		return cmdline.UsageErrorf(c, "--as is %q: want agent, ld, markdown, html or a media type", form)
	}
	page, err := site.Get(c.Context, operand(c), mediaType)
	switch {
	case err != nil:
		return err
	case page.Data != nil:
		return u.JSON(page.Data)
	case c.Bool("json"):
		page.State = client.Done
		return u.JSON(page)
	}
	return u.printResult(c, page, "")
}
