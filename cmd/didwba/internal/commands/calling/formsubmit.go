package calling

import (
	"cmp"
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

const (
	maxFormInputSize = 1 << 20

	// formExampleArguments is what the examples of prepare and submit have in common.
	formExampleArguments = "https://example.com/login --action action_1_1 --input - " +
		"--session-file s.json --approval-file a.json"
)

// submissionFlags returns the flags that prepare and submit share, together with a subcommand's own.
func submissionFlags(own ...cli.Flag) []cli.Flag {
	shared := []cli.Flag{
		formActionFlag(),
		&cli.StringFlag{Name: "input", Usage: "read the fields' values as one JSON object from `FILE`, or - for stdin"},
		&cli.StringFlag{Name: "approval-file", Usage: "keep the single-use approval in `FILE`"},
	}

	return formFlags(append(shared, own...)...)
}

// readSubmission returns the submission that the arguments of prepare or submit describe.
func (g *group) readSubmission(c *cli.Context) (form.Submission, error) {
	for _, name := range []string{"action", "input", "session-file", "approval-file"} {
		if cmdline.FlagText(c, name) == "" {
			return form.Submission{}, cmdline.UsageErrorf(c, "missing --%s", name)
		}
	}

	inputPath := cmdline.FlagText(c, "input")
	if strings.HasPrefix(inputPath, "{") {
		err := cmdline.UsageErrorf(c, "--input takes - or a file: other users can see a command's arguments")
		return form.Submission{}, err
	}

	input, err := g.ReadInput(inputPath, maxFormInputSize)
	if err != nil {
		return form.Submission{}, err
	}

	return form.Submission{
		URL:         c.Args().First(),
		OperationID: cmdline.FlagText(c, "action"),
		Input:       input,
		PerFetch:    cmdline.List(c, "per-fetch"),
	}, nil
}

func formPrepareCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "prepare",
		Usage:     "preview a submission, and send nothing",
		ArgsUsage: "URL",
		Description: "State every field, with \"\", false, [] or null for an empty one.\n\n" +
			"Example: didwba form prepare " + formExampleArguments + " < values.json",
		Flags: submissionFlags(
			formPerFetchFlag(),
			&cli.DurationFlag{
				Name:  "expires",
				Value: 5 * time.Minute,
				Usage: "let the preview be submitted for `DURATION`",
			},
		),
		Action: g.withBridge(g.formPrepare),
	}
}

func (g *group) formPrepare(c *cli.Context, bridge *form.Bridge) error {
	submission, err := g.readSubmission(c)
	if err != nil {
		return err
	}

	preview, err := bridge.Prepare(c.Context, submission)
	if err != nil {
		return err
	}

	if c.Bool("json") {
		return g.JSON(preview)
	}

	deadline := preview.ExpiresAt.Local().Format(time.TimeOnly)
	g.Notef("%s", describeFormPreview(preview))
	g.Notef("to send it by %s, run 'form submit' with the same input, "+
		"--allow-unverified-write and this --approval-binding-digest:", deadline)
	g.Linef("%s", preview.ApprovalBindingDigest)

	return nil
}

// describeFormPreview says in one sentence what the user is asked to approve.
func describeFormPreview(preview *form.Preview) string {
	description := fmt.Sprintf("%q would %s the fields %q to %s; its effect is not known",
		preview.Label, preview.Request.Method, preview.Bindings.EntryNames, preview.Request.Origin)

	if len(preview.NotBound) > 0 {
		description += fmt.Sprintf("; not bound, since they change on every fetch: %q", preview.NotBound)
	}
	if len(preview.NotBoundCookies) > 0 {
		description += fmt.Sprintf("; cookies not bound: %q", preview.NotBoundCookies)
	}

	return description
}

func formSubmitCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "submit",
		Usage:     "send an approved submission, once",
		ArgsUsage: "URL",
		Description: "Example: didwba form submit " + formExampleArguments + " \\\n" +
			"    --approval-binding-digest DIGEST --allow-unverified-write < values.json",
		Flags: submissionFlags(
			&cli.StringFlag{Name: "approval-binding-digest", Usage: "the `DIGEST` of the preview that was approved"},
			cmdline.SwitchFlag("allow-unverified-write", "accept that the effect is not known, before or after"),
			formSaveFlag(),
		),
		Action: g.withBridge(g.formSubmit),
	}
}

func (g *group) formSubmit(c *cli.Context, bridge *form.Bridge) error {
	digest := strings.ToLower(cmdline.FlagText(c, "approval-binding-digest"))
	if digest == "" || !c.Bool("allow-unverified-write") {
		return form.CodeApprovalRequired.Problem(
			"nothing was sent: it needs both --approval-binding-digest and --allow-unverified-write")
	}

	submission, err := g.readSubmission(c)
	if err != nil {
		return err
	}

	return g.sendForm(c, bridge, submission, digest)
}

// sendForm submits an approved form. If there is a receipt, it is printed whatever else fails.
func (g *group) sendForm(c *cli.Context, bridge *form.Bridge, submission form.Submission, digest string) error {
	receipt, submitErr := bridge.Submit(c.Context, submission, digest)
	if receipt == nil {
		return submitErr
	}

	summary := fmt.Sprintf("%s, outcome %s", receipt.Dispatch, receipt.Outcome)

	var responseErr error
	if receipt.Response != nil {
		summary += fmt.Sprintf(": the site answered %d, which does not say whether it worked", receipt.Response.Status)
		responseErr = handleFormResponse(c, receipt.Response)
	}

	printErr := g.Result(c, receipt, summary)

	return cmp.Or(printErr, submitErr, responseErr)
}

// handleFormResponse saves the site's answer if --save asks for that, and fails if the answer is a refusal.
func handleFormResponse(c *cli.Context, response *form.Response) error {
	path := cmdline.FlagText(c, "save")
	if path != "" {
		if err := atomicfile.Write(path, response.Body, 0o600); err != nil {
			return err
		}
	}

	if response.Status == http.StatusUnauthorized || response.Status == http.StatusForbidden {
		return terminal.WithStatus(fmt.Errorf("the site answered %d", response.Status), terminal.ExitRefused)
	}

	return nil
}
