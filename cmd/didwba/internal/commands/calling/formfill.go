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

func (u *group) formFill(c *cli.Context, bridge *form.Bridge) error {
	if !terminal.HasTerminal() {
		return terminal.WithHint(terminal.WithStatus(terminal.ErrNoTerminal, terminal.ExitApproval), "in a script, use 'form prepare' and 'form submit'")
	}
	contract, err := bridge.Inspect(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	op, err := u.pickOperation(c, contract)
	if err != nil {
		return err
	}
	values := map[string]json.RawMessage{}
	for _, field := range op.Fields {
		value, err := u.askField(c.Context, field)
		if err == nil {
			values[field.ID], err = json.Marshal(value)
		}
		if err != nil {
			return err
		}
	}
	s := form.Submission{URL: c.Args().First(), OperationID: op.ID, PerFetch: cmdline.List(c, "per-fetch")}
	if s.Input, err = json.Marshal(values); err != nil {
		return err
	}
	// Field ids are places, so the answers fit only the form that was shown.
	again, err := bridge.Inspect(c.Context, s.URL)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(again.Operations, func(o form.Operation) bool { return reflect.DeepEqual(o, op) }) {
		return form.CodeApprovalMismatch.Problem("the form changed while it was filled in, so nothing was sent")
	}
	preview, err := bridge.Prepare(c.Context, s)
	if err != nil {
		return err
	}
	u.Notef("%s", describePreview(preview))
	if err := u.Consent(c, "Send it?"); err != nil {
		return err
	}
	return u.sendForm(c, bridge, s, preview.ApprovalBindingDigest)
}

func (u *group) pickOperation(c *cli.Context, contract *form.Contract) (form.Operation, error) {
	var usable []form.Operation
	var labels []string
	for _, op := range contract.Operations {
		switch named := cmdline.FlagText(c, "action"); {
		case named != "" && !strings.EqualFold(named, op.ID):
		case op.Executable:
			usable, labels = append(usable, op), append(labels, fmt.Sprintf("%s (%s, %d fields)", op.Label, op.Method, len(op.Fields)))
		case named != "":
			return op, op.Refusal
		}
	}
	switch {
	case contract.Rail == "unsupported":
		return form.Operation{}, contract.Refusals[0]
	case len(usable) == 0:
		return form.Operation{}, form.CodeNotFound.Problem("the page has no such operation")
	case len(usable) == 1:
		return usable[0], nil
	}
	picked, err := u.pick(c.Context, "Which button", labels, 1, 1)
	if err != nil {
		return form.Operation{}, err
	}
	return usable[picked[0]], nil
}

// askField returns the value in the JSON type that the field takes.
func (u *group) askField(ctx context.Context, f form.Field) (any, error) {
	label, least := strings.TrimSuffix(f.Label, ":"), 0
	if f.Required {
		label, least = label+" (required)", 1
	}
	switch f.Kind {
	case "checkbox":
		return u.Confirm(ctx, label)
	case "input", "textarea":
		if f.Secret {
			return u.ReadSecret(ctx, label+": ")
		}
		return u.ReadLine(ctx, label+": ")
	}
	var labels []string
	options := slices.DeleteFunc(slices.Clone(f.Options), func(o form.Option) bool { return o.Disabled })
	for _, o := range options {
		labels = append(labels, o.Label)
	}
	most := 1
	if f.Kind == "select-multiple" {
		most = len(options)
	}
	picked, err := u.pick(ctx, label, labels, least, most)
	ids := []string{}
	for _, i := range picked {
		ids = append(ids, options[i].ID)
	}
	switch {
	case f.Kind == "select-multiple":
		return ids, err
	case len(ids) == 0:
		return nil, err
	}
	return ids[0], err
}

// pick asks for between least and most of the labels, by number.
func (u *group) pick(ctx context.Context, question string, labels []string, least, most int) ([]int, error) {
	for i, label := range labels {
		fmt.Fprintf(u.Stderr, "  %d) %s\n", i+1, strings.Map(terminal.Inert, label))
	}
	for range 3 {
		answer, err := u.ReadLine(ctx, question+", by number: ")
		if err != nil {
			return nil, err
		}
		var picked []int
		for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
			n, _ := strconv.Atoi(word) // 0 is refused below
			picked = append(picked, n-1)
		}
		if len(picked) >= least && len(picked) <= most && !slices.ContainsFunc(picked, func(i int) bool { return i < 0 || i >= len(labels) }) {
			return picked, nil
		}
		u.Notef("give %d to %d of the numbers from 1 to %d", least, most, len(labels))
	}
	return nil, errors.New("no choice was made, so nothing was sent")
}
