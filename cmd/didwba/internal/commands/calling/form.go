package calling

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

func formCommand(u *group) *cli.Command {
	common := func(own ...cli.Flag) []cli.Flag {
		return append(own,
			&cli.StringFlag{Name: "session-file", Usage: "keep the site's cookies in `FILE`"},
			cmdline.CaFileFlag(), cmdline.JsonFlag(),
			&cli.BoolFlag{Name: "allow-private-network", Hidden: true}, // the reference bridge's; a typed URL needs none
		)
	}
	action := func() cli.Flag {
		return &cli.StringFlag{Name: "action", Usage: "use the operation with this `ID`, from 'form inspect'"}
	}
	submission := func(own ...cli.Flag) []cli.Flag {
		return common(append([]cli.Flag{
			action(),
			&cli.StringFlag{Name: "input", Usage: "read the fields' values as one JSON object from `FILE`, or - for stdin"},
			&cli.StringFlag{Name: "approval-file", Usage: "keep the single-use approval in `FILE`"},
		}, own...)...)
	}
	perFetch := func() cli.Flag {
		return cmdline.ListFlag("per-fetch", "let the hidden field or cookie `NAME` change on every fetch")
	}
	save := func() cli.Flag {
		return &cli.StringFlag{Name: "save", Usage: "write the body of the site's answer to `FILE`"}
	}
	const files = " --action action_1_1 --input - --session-file s.json --approval-file a.json"
	return &cli.Command{
		Name: "form", Usage: "submit a plain HTML form with no browser",
		Description: "Example: didwba form fill https://example.com/login --session-file s.json",
		Subcommands: []*cli.Command{{
			Name: "inspect", Usage: "list a page's forms and their fields", ArgsUsage: "URL",
			Description: "Example: didwba form inspect https://example.com/login",
			Flags:       common(), Action: u.withBridge(u.formInspect),
		}, {
			Name: "prepare", Usage: "preview a submission, and send nothing", ArgsUsage: "URL",
			Description: "State every field, with \"\", false, [] or null for an empty one.\n\n" +
				"Example: didwba form prepare https://example.com/login" + files + " < values.json",
			Flags:  submission(perFetch(), &cli.DurationFlag{Name: "expires", Value: 5 * time.Minute, Usage: "let the preview be submitted for `DURATION`"}),
			Action: u.withBridge(u.formPrepare),
		}, {
			Name: "submit", Usage: "send an approved submission, once", ArgsUsage: "URL",
			Description: "Example: didwba form submit https://example.com/login" + files + " \\\n    --approval-binding-digest DIGEST --allow-unverified-write < values.json",
			Flags: submission(
				&cli.StringFlag{Name: "approval-binding-digest", Usage: "the `DIGEST` of the preview that was approved"},
				cmdline.SwitchFlag("allow-unverified-write", "accept that the effect is not known, before or after"), save(),
			),
			Action: u.withBridge(u.formSubmit),
		}, {
			Name: "fill", Usage: "ask for each field at the terminal, preview, and submit", ArgsUsage: "URL",
			Description: "Example: didwba form fill https://example.com/login --session-file s.json",
			Flags:       common(action(), perFetch(), save()), Action: u.withBridge(u.formFill),
		}},
	}
}

// withBridge gives an action a bridge that has no token and no identity.
func (u *group) withBridge(action func(*cli.Context, *form.Bridge) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		trust, err := cmdline.Network(c)
		if err != nil {
			return err
		}
		bridge, err := form.New(form.Config{
			HTTP:        &http.Client{Transport: trust.Open()}, // the bridge stays on the origin that was typed
			SessionFile: cmdline.FlagText(c, "session-file"), ApprovalFile: cmdline.FlagText(c, "approval-file"), Lifetime: c.Duration("expires"),
		})
		if err == nil {
			err = action(c, bridge)
		}
		return u.explainForm(c, err)
	}
}

func (u *group) formInspect(c *cli.Context, bridge *form.Bridge) error {
	contract, err := bridge.Inspect(c.Context, c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = u.JSON(contract)
	} else {
		u.listOperations(contract)
	}
	if err == nil && contract.Rail == "unsupported" {
		return contract.Refusals[0]
	}
	return err
}

func (u *group) listOperations(contract *form.Contract) {
	listed := map[string]string{} // by its first field, the operation under which a form stands
	for _, op := range contract.Operations {
		u.Linef("%s  %s  %q", op.ID, op.Method, op.Label)
		switch {
		case op.Refusal != nil:
			u.Linef("  cannot be sent: %s", op.Refusal.Detail)
			continue
		case len(op.Fields) == 0:
			continue
		case listed[op.Fields[0].ID] != "":
			u.Linef("  the fields of %s", listed[op.Fields[0].ID])
			continue
		}
		listed[op.Fields[0].ID] = op.ID
		for _, f := range op.Fields {
			about := f.Kind
			if f.Kind == "input" {
				about = f.Type
			}
			if f.Required {
				about += ", required"
			}
			u.Linef("  %s (%s)  %s", cmp.Or(f.Name, f.ID), about, f.Label)
			for _, o := range f.Options {
				if !o.Disabled {
					u.Linef("    %s  %s", o.ID, o.Label)
				}
			}
		}
	}
}

func (u *group) submission(c *cli.Context) (s form.Submission, err error) {
	for _, name := range []string{"action", "input", "session-file", "approval-file"} {
		if cmdline.FlagText(c, name) == "" {
			return s, cmdline.UsageErrorf(c, "missing --%s", name)
		}
	}
	if strings.HasPrefix(cmdline.FlagText(c, "input"), "{") {
		return s, cmdline.UsageErrorf(c, "--input takes - or a file: other users can see a command's arguments")
	}
	s = form.Submission{URL: c.Args().First(), OperationID: cmdline.FlagText(c, "action"), PerFetch: cmdline.List(c, "per-fetch")}
	s.Input, err = u.ReadInput(cmdline.FlagText(c, "input"), 1<<20)
	return s, err
}

func (u *group) formPrepare(c *cli.Context, bridge *form.Bridge) error {
	s, err := u.submission(c)
	if err != nil {
		return err
	}
	preview, err := bridge.Prepare(c.Context, s)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return u.JSON(struct {
			*form.Preview
			Nested *form.Preview `json:"preview"` // where the reference bridge's command has it
		}{preview, preview})
	}
	u.Notef("%s", describePreview(preview))
	u.Notef("to send it by %s, run 'form submit' with the same input, --allow-unverified-write and this --approval-binding-digest:", preview.ExpiresAt.Local().Format(time.TimeOnly))
	u.Linef("%s", preview.ApprovalBindingDigest)
	return nil
}

func describePreview(p *form.Preview) string {
	about := fmt.Sprintf("%q would %s the fields %q to %s; its effect is not known", p.Label, p.Request.Method, p.Bindings.EntryNames, p.Request.Origin)
	if len(p.NotBound) > 0 {
		about += fmt.Sprintf("; not bound, since they change on every fetch: %q", p.NotBound)
	}
	if len(p.NotBoundCookies) > 0 {
		about += fmt.Sprintf("; cookies not bound: %q", p.NotBoundCookies)
	}
	return about
}

func (u *group) formSubmit(c *cli.Context, bridge *form.Bridge) error {
	digest := strings.ToLower(cmdline.FlagText(c, "approval-binding-digest"))
	if digest == "" || !c.Bool("allow-unverified-write") {
		return form.CodeApprovalRequired.Problem("nothing was sent: it needs both --approval-binding-digest and --allow-unverified-write")
	}
	s, err := u.submission(c)
	if err != nil {
		return err
	}
	return u.sendForm(c, bridge, s, digest)
}

func (u *group) sendForm(c *cli.Context, bridge *form.Bridge, s form.Submission, digest string) error {
	receipt, err := bridge.Submit(c.Context, s, digest)
	if receipt == nil {
		return err
	}
	summary := fmt.Sprintf("%s, outcome %s", receipt.Dispatch, receipt.Outcome)
	if res := receipt.Response; res != nil {
		summary += fmt.Sprintf(": the site answered %d, which does not say whether it worked", res.Status)
		if path := cmdline.FlagText(c, "save"); path != "" {
			err = cmp.Or(err, atomicfile.Write(path, res.Body, 0o600))
		}
		if res.Status == http.StatusUnauthorized || res.Status == http.StatusForbidden {
			err = cmp.Or(err, terminal.WithStatus(fmt.Errorf("the site answered %d", res.Status), terminal.ExitRefused))
		}
	}
	return cmp.Or(u.Result(c, struct {
		*form.Receipt
		Nested *form.Receipt `json:"receipt"`
	}{receipt, receipt}, summary), err)
}

// explainForm gives a problem its exit status and next step, or prints it as JSON.
func (u *group) explainForm(c *cli.Context, err error) error {
	p, ok := errors.AsType[*form.Problem](err)
	if !ok {
		return err
	}
	f := terminal.Failure{Err: fmt.Errorf("%w (%s)", p, p.Code), Status: terminal.ExitFailed}
	switch p.Code {
	case form.CodeBadInput:
		f.Status = terminal.ExitUsage
	case form.CodeNeedsLogin:
		f.Status = terminal.ExitRefused
	case form.CodeNotFound, form.CodeUnsupported, form.CodeScriptDependent, form.CodeAmbiguous, form.CodeRedirect:
		f.Status = terminal.ExitUnsupported
	case form.CodeCaptcha, form.CodePasskey, form.CodeOAuth:
		f.Status, f.Hint = terminal.ExitUnsupported, "a person must do this, in a browser"
	case form.CodeDrifted:
		f.Status, f.Hint = terminal.ExitApproval, "a hidden field or a cookie that is only a token can be named with --per-fetch"
	case form.CodeStale, form.CodeApprovalRequired, form.CodeApprovalMismatch, form.CodeSessionConflict:
		f.Status, f.Hint = terminal.ExitApproval, "'didwba form prepare' gives a new preview to approve"
	case form.CodeOutcomeUnknown:
		f.Hint = "it was not sent again; check with the site before you repeat it"
	default:
	}
	if !c.Bool("json") {
		return f
	}
	return cmp.Or[error]((&terminal.UI{Stdout: u.Stderr}).JSON(struct {
		*form.Problem
		Nested *form.Problem `json:"error"`
	}{p, p}), terminal.Reported(f.Status))
}
