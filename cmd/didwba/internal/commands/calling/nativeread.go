package calling

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

func siteManifestCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "manifest",
		Usage:       "print the site's manifest",
		ArgsUsage:   "TARGET",
		Description: "Example: didwba site manifest shop.example.com",
		Flags:       nativeFlags(),
		Action:      g.withNativeSite(g.siteManifest),
	}
}

func (g *group) siteManifest(_ *cli.Context, site *native.Site) error {
	return g.JSON(site.Manifest())
}

func siteCapabilitiesCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "capabilities",
		Usage:       "list its features and actions",
		ArgsUsage:   "TARGET",
		Description: "Example: didwba site capabilities shop.example.com",
		Flags:       nativeFlags(),
		Action:      g.withNativeSite(g.siteCapabilities),
	}
}

func (g *group) siteCapabilities(c *cli.Context, site *native.Site) error {
	capabilities, err := site.Capabilities(c.Context)
	if err != nil {
		return err
	}

	if !c.Bool("json") {
		g.Linef("supported: %s", cmp.Or(strings.Join(capabilities.Supported, ", "), "-"))
		g.Linef("unsupported: %s", cmp.Or(strings.Join(capabilities.Unsupported, ", "), "-"))
	}

	table := terminal.Table{Heading: "ACTION RISK CONFIRMATION ARGUMENTS DESCRIPTION", Empty: "it lists no action"}
	for _, action := range capabilities.Actions {
		confirmation := ""
		if action.RequiresConfirmation {
			confirmation = "required"
		}

		description := action.Description
		if action.UnavailableReason != "" {
			description = "(" + action.UnavailableReason + ") " + description
		}

		arguments := signature(client.Action{InputSchema: action.InputSchema})
		table.Add(
			brief(action.Name, 200),
			brief(action.Risk, 20),
			confirmation,
			brief(arguments, 40),
			brief(description, 100),
		)
	}

	return g.Table(c, capabilities.Raw, table)
}

func siteQueryCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "query",
		Usage:     "search it",
		ArgsUsage: "TARGET [name=value...]",
		Description: "The words are the filter. Write name:=JSON for a value that is not text.\n\n" +
			"Example: didwba site query shop.example.com colour=blue max_price_minor=15000",
		Flags: nativeFlags(
			inputFlag("the filter"),
			&cli.StringFlag{
				Name:  "operation",
				Value: nativeprotocol.SearchOperation,
				Usage: "run the search with this `NAME`",
			},
			&cli.IntFlag{Name: "limit", Usage: "return `N` items at most, up to 100", DefaultText: "the site's choice"},
		),
		Action: g.withNativeSite(g.siteQuery),
	}
}

// filterSchema gives the types of the filters of products.search that are not text. Sites publish no such schema.
const filterSchema = `{"properties": {"max_price_minor": {"type": "integer"}, "in_stock": {"type": "boolean"}}}`

func (g *group) siteQuery(c *cli.Context, site *native.Site) error {
	filter, err := g.arguments(c, &client.Action{InputSchema: json.RawMessage(filterSchema)}, c.Args().Tail())
	if err != nil {
		return err
	}

	matches, err := site.Query(c.Context, nativeprotocol.Query{
		Operation: cmdline.FlagText(c, "operation"),
		Filter:    filter,
		Limit:     c.Int("limit"),
	})
	if err != nil {
		return err
	}

	return g.printMatches(c, matches)
}

func siteAskCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "ask",
		Usage:       "search it in plain words",
		ArgsUsage:   "TARGET TEXT [TEXT...]",
		Description: "Example: didwba site ask shop.example.com a waterproof backpack",
		Flags:       nativeFlags(),
		Action:      g.withNativeSite(g.siteAsk),
	}
}

func (g *group) siteAsk(c *cli.Context, site *native.Site) error {
	question := strings.Join(c.Args().Tail(), " ")

	matches, err := site.Ask(c.Context, question)
	if err != nil {
		return err
	}

	return g.printMatches(c, matches)
}

// A matchedItem has the members of a search result that the table shows. An answer in schema.org's terms has
// Identifier in place of ID.
type matchedItem struct {
	ID          string
	Identifier  string
	Name        string
	Description string
}

func (g *group) printMatches(c *cli.Context, matches *nativeprotocol.Matches) error {
	table := terminal.Table{Heading: "ID NAME DESCRIPTION", Empty: "nothing matches"}
	for _, raw := range matches.Items {
		item := document.Lenient[matchedItem](raw)
		description := cmp.Or(item.Description, compactJSON(raw))
		table.Add(cmp.Or(item.ID, item.Identifier), brief(item.Name, 60), brief(description, 100))
	}

	if matches.Total > len(matches.Items) {
		g.Notef("these are %d of %d; raise --limit or narrow the filter", len(matches.Items), matches.Total)
	}

	return g.Table(c, matches.Raw, table)
}

func siteGetCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "get",
		Usage:       "print one of its pages in a form for agents",
		ArgsUsage:   "TARGET PATH",
		Description: "Example: didwba site get shop.example.com /products/product:pack --as markdown",
		Flags: nativeFlags(&cli.StringFlag{
			Name:  "as",
			Value: "agent",
			Usage: "ask for this `FORM`: agent, ld, markdown, html or a media type",
		}),
		Action: g.withNativeSite(g.siteGet),
	}
}

func (g *group) siteGet(c *cli.Context, site *native.Site) error {
	mediaType := expandMediaType(strings.ToLower(cmdline.FlagText(c, "as")))
	if !strings.Contains(mediaType, "/") {
		return cmdline.UsageErrorf(c, "--as is %q: want agent, ld, markdown, html or a media type", mediaType)
	}

	page, err := site.Get(c.Context, secondArgument(c), mediaType)
	if err != nil {
		return err
	}

	if page.Data != nil {
		return g.JSON(page.Data)
	}
	if c.Bool("json") {
		page.State = client.Done
		return g.JSON(page)
	}

	return g.printResult(c, page, "")
}

// expandMediaType returns the media type that a short name of --as stands for. Other text is returned as it is.
func expandMediaType(name string) string {
	switch name {
	case "agent":
		return "application/agent+json"
	case "ld":
		return "application/ld+json"
	case "markdown":
		return "text/markdown"
	case "html":
		return "text/html"
	}

	return name
}
