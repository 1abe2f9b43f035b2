package calling

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func formCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "form",
		Usage:       "submit a plain HTML form with no browser",
		Description: "Example: didwba form fill https://example.com/login --session-file s.json",
		Subcommands: []*cli.Command{
			formInspectCommand(g),
			formPrepareCommand(g),
			formSubmitCommand(g),
			formFillCommand(g),
		},
	}
}

// formFlags returns a subcommand's own flags, followed by those that every subcommand of form has.
func formFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, []cli.Flag{
		&cli.StringFlag{Name: "session-file", Usage: "keep the site's cookies in `FILE`"},
		cmdline.CAFileFlag(),
		cmdline.JSONFlag(),
	})
}

func formActionFlag() cli.Flag {
	return &cli.StringFlag{Name: "action", Usage: "use the operation with this `ID`, from 'form inspect'"}
}

func formPerFetchFlag() cli.Flag {
	return cmdline.ListFlag("per-fetch", "let the hidden field or cookie `NAME` change on every fetch")
}

func formSaveFlag() cli.Flag {
	return &cli.StringFlag{Name: "save", Usage: "write the body of the site's answer to `FILE`"}
}

// withBridge returns an action that makes a bridge from the flags, and then calls run.
func (g *group) withBridge(run func(*cli.Context, *form.Bridge) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		network, err := cmdline.Network(c)
		if err != nil {
			return err
		}

		// The transport adds no token and no signature. It needs no guard against private addresses, because
		// the bridge stays on the origin that the user typed.
		bridge, err := form.New(form.Config{
			HTTP:         &http.Client{Transport: network.Unguarded()},
			SessionFile:  cmdline.FlagText(c, "session-file"),
			ApprovalFile: cmdline.FlagText(c, "approval-file"),
			Lifetime:     c.Duration("expires"),
		})
		if err != nil {
			return g.explainForm(c, err)
		}

		err = run(c, bridge)

		return g.explainForm(c, err)
	}
}

// explainForm gives a problem of the bridge its exit status and its next step, or with --json prints it to stderr.
// It returns any other error, and nil, as it is.
func (g *group) explainForm(c *cli.Context, err error) error {
	problem, ok := errors.AsType[*form.Problem](err)
	if !ok {
		return err
	}

	status, hint := formStatusAndHint(problem.Code)
	if !c.Bool("json") {
		return terminal.Failure{Err: fmt.Errorf("%w (%s)", problem, problem.Code), Status: status, Hint: hint}
	}

	toStderr := &terminal.UI{Stdout: g.Stderr}
	if err := toStderr.JSON(problem); err != nil {
		return err
	}

	return terminal.Reported(status)
}

// formStatusAndHint returns the exit status for a problem, and the next step if there is one to name.
func formStatusAndHint(code form.Code) (status int, hint string) {
	switch code {
	case form.CodeBadInput:
		return terminal.ExitUsage, ""
	case form.CodeNeedsLogin:
		return terminal.ExitRefused, ""
	case form.CodeNotFound, form.CodeUnsupported, form.CodeScriptDependent, form.CodeAmbiguous, form.CodeRedirect:
		return terminal.ExitUnsupported, ""
	case form.CodeCaptcha, form.CodePasskey, form.CodeOAuth:
		return terminal.ExitUnsupported, "a person must do this, in a browser"
	case form.CodeDrifted:
		return terminal.ExitApproval, "a hidden field or a cookie that is only a token can be named with --per-fetch"
	case form.CodeStale, form.CodeApprovalRequired, form.CodeApprovalMismatch, form.CodeSessionConflict:
		return terminal.ExitApproval, "'didwba form prepare' gives a new preview to approve"
	case form.CodeOutcomeUnknown:
		return terminal.ExitFailed, "it was not sent again; check with the site before you repeat it"
	default:
		return terminal.ExitFailed, ""
	}
}
