package calling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func formFillCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "fill",
		Usage:       "ask for each field at the terminal, preview, and submit",
		ArgsUsage:   "URL",
		Description: "Example: didwba form fill https://example.com/login --session-file s.json",
		Flags:       formFlags(formActionFlag(), formPerFetchFlag(), formSaveFlag()),
		Action:      g.withBridge(g.formFill),
	}
}

func (g *group) formFill(c *cli.Context, bridge *form.Bridge) error {
	if !terminal.HasTerminal() {
		err := terminal.WithStatus(terminal.ErrNoTerminal, terminal.ExitApproval)
		return terminal.WithHint(err, "in a script, use 'form prepare' and 'form submit'")
	}

	url := c.Args().First()
	contract, err := bridge.Inspect(c.Context, url)
	if err != nil {
		return err
	}

	operation, err := g.chooseFormOperation(c, contract)
	if err != nil {
		return err
	}

	input, err := g.askFormFields(c.Context, operation.Fields)
	if err != nil {
		return err
	}

	if err := checkFormUnchanged(c.Context, bridge, url, operation); err != nil {
		return err
	}

	submission := form.Submission{
		URL:         url,
		OperationID: operation.ID,
		Input:       input,
		PerFetch:    cmdline.List(c, "per-fetch"),
	}
	preview, err := bridge.Prepare(c.Context, submission)
	if err != nil {
		return err
	}

	g.Notef("%s", describeFormPreview(preview))
	if err := g.Consent(c, "Send it?"); err != nil {
		return err
	}

	return g.sendForm(c, bridge, submission, preview.ApprovalBindingDigest)
}

// checkFormUnchanged fetches a page again, and fails if it no longer has an operation as it was shown.
// The answers are keyed by the fields' places in the form, so they would land in the wrong fields of another.
func checkFormUnchanged(ctx context.Context, bridge *form.Bridge, url string, shown form.Operation) error {
	contract, err := bridge.Inspect(ctx, url)
	if err != nil {
		return err
	}

	for _, operation := range contract.Operations {
		if reflect.DeepEqual(operation, shown) {
			return nil
		}
	}

	return form.CodeApprovalMismatch.Problem("the form changed while it was filled in, so nothing was sent")
}

// chooseFormOperation returns the operation that --action names, the only usable one, or the user's choice.
func (g *group) chooseFormOperation(c *cli.Context, contract *form.Contract) (form.Operation, error) {
	named := cmdline.FlagText(c, "action")

	var usable []form.Operation
	for _, operation := range contract.Operations {
		if named != "" && !strings.EqualFold(named, operation.ID) {
			continue
		}

		if operation.Executable {
			usable = append(usable, operation)
		} else if named != "" {
			return form.Operation{}, operation.Refusal
		}
	}

	switch {
	case contract.Rail == form.RailUnsupported:
		return form.Operation{}, contract.Refusals[0]
	case len(usable) == 0:
		return form.Operation{}, form.CodeNotFound.Problem("the page has no such operation")
	case len(usable) == 1:
		return usable[0], nil
	}

	labels := make([]string, len(usable))
	for i, operation := range usable {
		labels[i] = fmt.Sprintf("%s (%s, %d fields)", operation.Label, operation.Method, len(operation.Fields))
	}

	chosen, err := g.askByNumber(c.Context, "Which button", labels, 1, 1)
	if err != nil {
		return form.Operation{}, err
	}

	return usable[chosen[0]], nil
}

// askFormFields asks for each field, and returns the answers as the input of a submission.
func (g *group) askFormFields(ctx context.Context, fields []form.Field) ([]byte, error) {
	answers := map[string]json.RawMessage{}

	for _, field := range fields {
		answer, err := g.askFormField(ctx, field)
		if err != nil {
			return nil, err
		}

		answers[field.ID], err = json.Marshal(answer)
		if err != nil {
			return nil, err
		}
	}

	return json.Marshal(answers)
}

// askFormField asks for one field. The answer has the JSON type that the field takes.
func (g *group) askFormField(ctx context.Context, field form.Field) (any, error) {
	question := strings.TrimSuffix(field.Label, ":")
	if field.Required {
		question += " (required)"
	}

	switch field.Kind {
	case "checkbox":
		return g.Confirm(ctx, question)

	case "input", "textarea":
		if field.Secret {
			return g.ReadSecret(ctx, question+": ")
		}

		return g.ReadLine(ctx, question+": ")
	}

	return g.askFormOptions(ctx, question, field)
}

// askFormOptions asks for a choice among a field's options. The answer is a list of ids if several may be chosen.
// Otherwise it is one id, or nil for no choice.
func (g *group) askFormOptions(ctx context.Context, question string, field form.Field) (any, error) {
	options := slices.DeleteFunc(slices.Clone(field.Options), func(option form.Option) bool { return option.Disabled })
	labels := make([]string, len(options))
	for i, option := range options {
		labels[i] = option.Label
	}

	least := 0
	if field.Required {
		least = 1
	}

	takesSeveral := field.Kind == "select-multiple"
	most := 1
	if takesSeveral {
		most = len(options)
	}

	chosen, err := g.askByNumber(ctx, question, labels, least, most)
	if err != nil {
		return nil, err
	}

	ids := []string{}
	for _, i := range chosen {
		ids = append(ids, options[i].ID)
	}

	switch {
	case takesSeveral:
		return ids, nil
	case len(ids) == 0:
		return nil, nil
	}

	return ids[0], nil
}

// askByNumber shows numbered labels, and returns the indexes of between least and most that the user chooses.
func (g *group) askByNumber(ctx context.Context, question string, labels []string, least, most int) ([]int, error) {
	const maxTries = 3

	for i, label := range labels {
		fmt.Fprintf(g.Stderr, "  %d) %s\n", i+1, strings.Map(terminal.ReplaceControl, label))
	}

	for range maxTries {
		answer, err := g.ReadLine(ctx, question+", by number: ")
		if err != nil {
			return nil, err
		}

		chosen, ok := parseChoices(answer, len(labels))
		if ok && len(chosen) >= least && len(chosen) <= most {
			return chosen, nil
		}
		g.Notef("give %d to %d of the numbers from 1 to %d", least, most, len(labels))
	}

	return nil, errors.New("no choice was made, so nothing was sent")
}

// parseChoices reads numbers from 1 to count, with spaces or commas between them, as indexes from 0.
func parseChoices(answer string, count int) (indexes []int, ok bool) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
		number, err := strconv.Atoi(word)
		if err != nil || number < 1 || number > count {
			return nil, false
		}
		indexes = append(indexes, number-1)
	}

	return indexes, true
}
