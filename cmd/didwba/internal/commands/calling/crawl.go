package calling

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
)

func crawlCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "crawl",
		Usage:       "follow a description's links, and show them as a tree",
		ArgsUsage:   "TARGET",
		Description: "It reads at most 10 documents, with GET, and calls no action.\n\nExample: didwba crawl https://example.com/agents/hotel/ad.json",
		Flags:       append(siteFlags(), protocolFlag()),
		Action:      u.crawl,
	}
}

func (u *group) crawl(c *cli.Context) error {
	v, err := u.openSite(c)
	if err != nil {
		return err
	}
	site, err := v.discover(c.Context)
	if err != nil {
		u.noteProblems(site)
		return err
	}

	if site.More != "" {
		u.Notef("%s", site.More)
	}

	tree := v.Crawl(c.Context, site)
	if c.Bool("json") {
		return u.JSON(struct {
			Documents []*client.Node `json:"documents"`
		}{tree})
	}
	for _, root := range tree {
		u.printNode(root, "", "")
	}
	return nil
}

func (u *group) printNode(n *client.Node, lead, below string) {
	line := lead + n.URL
	if about := cmp.Or(n.Problem, n.Title); about != "" {
		line += "  (" + brief(about, 160) + ")"
	}
	u.Linef("%s", line)
	for i, child := range n.Links {
		if i < len(n.Links)-1 {
			u.printNode(child, below+"├─ ", below+"│  ")
		} else {
			u.printNode(child, below+"└─ ", below+"   ")
		}
	}
}
