package identity

import (
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func listCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the identities",
		Description: "Example: didwba list --json",
		Flags:       []cli.Flag{cmdline.JsonFlag()},
		Action:      u.list,
	}
}

func (u *group) list(c *cli.Context) error {
	identities, err := daemonconn.AskOnce(u.UI, c, (*agentd.Client).List)
	if err != nil {
		return err
	}
	t := terminal.Table{Heading: "NAME STORE PUBLISHED DID", Empty: "there is no identity yet; make one with 'didwba new HOST/PATH'"}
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
		t.Add(identity.Name, string(identity.Store), published, identity.DID.String())
	}
	return u.Table(c, identities, t)
}
