package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

func listCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the identities",
		Description: "Example: didwba list --json",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      u.list,
	}
}

func (u *ui) list(c *cli.Context) error {
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	identities, err := ask(c.Context, s, s.client.List)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return u.json(identities)
	case len(identities) == 0:
		u.notef("there is no identity yet; make one with 'didwba new HOST/PATH'")
		return nil
	}
	table := tabwriter.NewWriter(u.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTORE\tPUBLISHED\tDID")
	for _, identity := range identities {
		published := "-"
		if identity.Publication.Live {
			published = "live"
		} else if identity.Publication.Dir != "" {
			published = "written"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", identity.Name, identity.Store, published, identity.DID)
	}
	return table.Flush()
}
