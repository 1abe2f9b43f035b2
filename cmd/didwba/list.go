package main

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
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
	identities, err := askOnce(u, c, (*agentd.Client).List)
	if err != nil {
		return err
	}
	t := table{heading: "NAME STORE PUBLISHED DID", empty: "there is no identity yet; make one with 'didwba new HOST/PATH'"}
	for _, identity := range identities {
		var published string
		switch {
		case identity.Deactivated && identity.Live:
			published = "deactivated"
		case identity.Rotation != nil:
			published = "rotating"
		case identity.Live:
			published = "live"
		case !identity.Publication.IsZero():
			published = "pending"
		}
		t.add(identity.Name, string(identity.Store), published, identity.DID.String())
	}
	return u.table(c, identities, t)
}
