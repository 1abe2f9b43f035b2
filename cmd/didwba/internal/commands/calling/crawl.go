package calling

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
)

func crawlCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "crawl",
		Usage:     "follow a description's links, and show them as a tree",
		ArgsUsage: "TARGET",
		Description: "It reads at most 10 documents, with GET, and calls no action.\n\n" +
			"Example: didwba crawl https://example.com/agents/hotel/ad.json",
		Flags:  append(siteFlags(), protocolFlag()),
		Action: g.crawl,
	}
}

// A crawlResult is what crawl prints with --json.
type crawlResult struct {
	Documents []*client.Node `json:"documents"`
}

func (g *group) crawl(c *cli.Context) error {
	visit, err := g.openSite(c)
	if err != nil {
		return err
	}

	site, err := g.discoverAgents(c, visit)
	if err != nil {
		return err
	}
	if site.More != "" {
		g.Notef("%s", site.More)
	}

	roots := visit.client.Crawl(c.Context, site)
	if c.Bool("json") {
		return g.JSON(crawlResult{Documents: roots})
	}

	for _, root := range roots {
		g.printTree(root, "", "")
	}

	return nil
}

// printTree prints a node after prefix, and the lines of its descendants after indent.
func (g *group) printTree(node *client.Node, prefix, indent string) {
	line := prefix + node.URL

	remark := cmp.Or(node.Problem, node.Title)
	if remark != "" {
		line += "  (" + brief(remark, 160) + ")"
	}
	g.Linef("%s", line)

	for i, child := range node.Links {
		if i < len(node.Links)-1 {
			g.printTree(child, indent+"├─ ", indent+"│  ")
		} else {
			g.printTree(child, indent+"└─ ", indent+"   ")
		}
	}
}
