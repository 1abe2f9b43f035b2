package calling

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/form"
)

func formInspectCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "inspect",
		Usage:       "list a page's forms and their fields",
		ArgsUsage:   "URL",
		Description: "Example: didwba form inspect https://example.com/login",
		Flags:       formFlags(),
		Action:      g.withBridge(g.formInspect),
	}
}

func (g *group) formInspect(c *cli.Context, bridge *form.Bridge) error {
	contract, err := bridge.Inspect(c.Context, c.Args().First())
	if err != nil {
		return err
	}

	if c.Bool("json") {
		if err := g.JSON(contract); err != nil {
			return err
		}
	} else {
		g.printFormOperations(contract.Operations)
	}

	if contract.Rail == form.RailUnsupported {
		return contract.Refusals[0]
	}

	return nil
}

// printFormOperations lists operations. The fields of a form with several buttons are listed only once.
func (g *group) printFormOperations(operations []form.Operation) {
	// listedUnder has the operation under which a form's fields stand, by the id of the form's first field.
	listedUnder := map[string]string{}

	for _, operation := range operations {
		g.Linef("%s  %s  %q", operation.ID, operation.Method, operation.Label)

		if operation.Refusal != nil {
			g.Linef("  cannot be sent: %s", operation.Refusal.Detail)
			continue
		}
		if len(operation.Fields) == 0 {
			continue
		}

		firstField := operation.Fields[0].ID
		if earlier, ok := listedUnder[firstField]; ok {
			g.Linef("  the fields of %s", earlier)
			continue
		}
		listedUnder[firstField] = operation.ID

		for _, field := range operation.Fields {
			g.printFormField(field)
		}
	}
}

func (g *group) printFormField(field form.Field) {
	traits := field.Kind
	if field.Kind == "input" {
		traits = field.Type
	}
	if field.Required {
		traits += ", required"
	}
	g.Linef("  %s (%s)  %s", cmp.Or(field.Name, field.ID), traits, field.Label)

	for _, option := range field.Options {
		if !option.Disabled {
			g.Linef("    %s  %s", option.ID, option.Label)
		}
	}
}
