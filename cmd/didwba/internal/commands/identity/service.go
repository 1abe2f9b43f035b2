package identity

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/did"
)

func serviceCommand(g *group) *cli.Command {
	const addExample = "Example: didwba service add AgentDescription https://example.com/agents/alice/ad.json"

	add := &cli.Command{
		Name:        "add",
		Usage:       "add a service, or replace the one with its id",
		ArgsUsage:   "TYPE URL",
		Description: addExample,
		Flags: append(publishingFlags(0),
			&cli.StringFlag{Name: "id", Usage: "the service's `ID`", DefaultText: "from its type"},
		),
		Action: g.addService,
	}

	remove := &cli.Command{
		Name:        "remove",
		Usage:       "remove a service",
		ArgsUsage:   "ID",
		Description: "Example: didwba service remove ad",
		Flags:       publishingFlags(0),
		Action:      g.removeService,
	}

	return &cli.Command{
		Name:        "service",
		Usage:       "edit the services in an identity's document",
		Description: "The document is proved and published again.\n\n" + addExample,
		Subcommands: []*cli.Command{add, remove},
	}
}

// knownService finds a service type of the specification, in any letter case. The result has
// the specification's spelling, and the type's usual id.
func knownService(serviceType string) (publish.Service, bool) {
	known := []publish.Service{
		{Type: "AgentDescription", ID: "ad"},
		{Type: did.HandleService, ID: "handle"},
		{Type: "ANPMessageService", ID: "message"},
	}

	for _, service := range known {
		if strings.EqualFold(serviceType, service.Type) {
			return service, true
		}
	}

	return publish.Service{}, false
}

func (g *group) addService(c *cli.Context) error {
	serviceType := strings.TrimSpace(c.Args().First())
	endpoint := strings.TrimSpace(c.Args().Get(1))
	if serviceType == "" || endpoint == "" {
		return cmdline.UsageErrorf(c, "TYPE or URL is empty")
	}

	service, known := knownService(serviceType)
	if !known {
		service = publish.Service{Type: serviceType, ID: strings.ToLower(serviceType)}
	}
	service.Endpoint = endpoint

	chosenID := cmdline.FlagText(c, "id")
	if chosenID != "" {
		service.ID = chosenID
	}

	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	result, err := publisher.SetService(c.Context, identity.Name, service)

	return g.reportPublished(c, identity, result, err, result.DID.URL())
}

func (g *group) removeService(c *cli.Context) error {
	serviceID := strings.TrimSpace(c.Args().First())

	// A known type stands for its usual id.
	if service, known := knownService(serviceID); known {
		serviceID = service.ID
	}

	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	result, err := publisher.RemoveService(c.Context, identity.Name, serviceID)

	return g.reportPublished(c, identity, result, err, result.DID.URL())
}
