package identity

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/did"
)

func serviceCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "service",
		Usage:       "edit the services in an identity's document",
		Description: "The document is proved and published again.\n\nExample: didwba service add AgentDescription https://example.com/agents/alice/ad.json",
		Subcommands: []*cli.Command{{
			Name:        "add",
			Usage:       "add a service, or replace the one with its id",
			ArgsUsage:   "TYPE URL",
			Description: "Example: didwba service add AgentDescription https://example.com/agents/alice/ad.json",
			Flags:       append(targetFlags(0), &cli.StringFlag{Name: "id", Usage: "the service's `ID`", DefaultText: "from its type"}),
			Action:      u.addService,
		}, {
			Name:        "remove",
			Usage:       "remove a service",
			ArgsUsage:   "ID",
			Description: "Example: didwba service remove ad",
			Flags:       targetFlags(0),
			Action: func(c *cli.Context) error {
				_, id := knownService(strings.TrimSpace(c.Args().First()))
				return u.editService(c, agentd.ServiceRequest{ID: cmp.Or(id, strings.TrimSpace(c.Args().First()))})
			},
		}},
	}
}

// knownService returns a type of the specification as that spells it, with its usual id.
func knownService(typed string) (kind, id string) {
	for kind, id := range map[string]string{"AgentDescription": "ad", did.HandleService: "handle", "ANPMessageService": "message"} {
		if strings.EqualFold(typed, kind) {
			return kind, id
		}
	}
	return typed, ""
}

func (u *group) addService(c *cli.Context) error {
	kind, id := knownService(strings.TrimSpace(c.Args().First()))
	r := agentd.ServiceRequest{ID: cmp.Or(cmdline.FlagText(c, "id"), id, strings.ToLower(kind)), Type: kind, Endpoint: strings.TrimSpace(c.Args().Get(1))}
	if r.Type == "" || r.Endpoint == "" {
		return cmdline.UsageErrorf(c, "TYPE or URL is empty")
	}
	return u.editService(c, r)
}

func (u *group) editService(c *cli.Context, r agentd.ServiceRequest) error {
	ch, err := u.startChange(c)
	if err != nil {
		return err
	}
	defer ch.close()

	if err := ch.catchUp(); err != nil {
		return err
	}

	switch err := ch.setService(r); {
	case agentd.CodeOf(err) == agentd.CodeBadRequest:
		return cmdline.UsageError(c, err)
	case err != nil:
		return err
	}

	return ch.publish(ch.identity.DID.URL())
}
