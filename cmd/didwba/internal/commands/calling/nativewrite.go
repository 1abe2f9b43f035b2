package calling

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
)

func sitePreviewCommand(u *group) *cli.Command {
	return u.onSite(u.sitePreview, &cli.Command{
		Name: "preview", Usage: "see what an action would do, and get the id to commit", ArgsUsage: "TARGET ACTION [name=value...]",
		Description: "It changes nothing. The effect goes to stderr, and the preview's id to stdout.\n\n" +
			"Example: didwba site preview shop.example.com cart.add product_id=product:pack quantity=1",
		Flags: []cli.Flag{inputFlag("arguments")},
	})
}

func (u *group) sitePreview(c *cli.Context, site *native.Site) error {
	offer, err := site.Capabilities(c.Context)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(offer.Actions, func(a native.Action) bool { return a.Name == operand(c) })
	if i < 0 {
		i = slices.IndexFunc(offer.Actions, func(a native.Action) bool { return strings.EqualFold(a.Name, operand(c)) })
	}
	if i < 0 {
		return terminal.WithHint(terminal.WithStatus(fmt.Errorf("%w, %q", client.ErrNoAction, operand(c)), terminal.ExitUsage), "'didwba site capabilities %s' lists them", terminal.ShellQuote(c.Args().First()))
	}
	action := offer.Actions[i]
	arguments, err := u.arguments(c, &client.Action{InputSchema: action.InputSchema}, c.Args().Slice()[2:])
	if err != nil {
		return err
	}
	preview, err := site.Preview(c.Context, action.Name, arguments)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return u.JSON(preview.Raw)
	}
	u.noteEffect(preview)
	u.Notef("nothing has changed; to make it so, run: didwba site commit %s %s", terminal.ShellQuote(c.Args().First()), terminal.ShellQuote(preview.ID))
	u.Linef("%s", preview.ID)
	return nil
}

func (u *group) noteEffect(p *native.Preview) {
	u.Notef("the site's preview of %s %s: %s", p.Action, brief(compact(p.Arguments), 2000), brief(p.Effect.Summary, 2000))
	steps := document.Lenient[[]struct {
		Op, Path, From string
		Value          json.RawMessage
	}](p.Effect.Patch)
	const shown = 30
	for _, step := range steps[:min(len(steps), shown)] {
		u.Notef("  %s", brief(step.Op+" "+step.From+" "+step.Path+" "+compact(step.Value), 500))
	}
	if len(steps) > shown {
		u.Notef("  and %d more changes, which 'site preview --json' shows", len(steps)-shown)
	}
	if !p.ExpiresAt.IsZero() {
		u.Notef("its risk is %s, and it expires at %s", cmp.Or(p.Risk, "not rated"), p.ExpiresAt.Format(time.RFC3339))
	}
}

func siteCommitCommand(u *group) *cli.Command {
	return u.onSite(u.siteCommit, &cli.Command{
		Name: "commit", Usage: "confirm a preview, and have the site act on it once", ArgsUsage: "TARGET [PREVIEW]",
		Description: "PREVIEW is the id. With --input in its place, the effect is shown again, and the receipt\n" +
			"is checked against its digest. After an unclear failure, run the same command again:\n" +
			"it cannot act twice. A stale or expired preview exits with 5.\n\n" +
			"Example: didwba site commit shop.example.com preview_7f3a --yes",
		Flags: []cli.Flag{cmdline.YesFlag(), inputFlag("the output of 'site preview --json'")},
	})
}

func (u *group) siteCommit(c *cli.Context, site *native.Site) error {
	// An id does not say whether it needs confirming, and consent is asked either way.
	preview := &native.Preview{ID: operand(c), RequiresConfirmation: true}
	if (preview.ID != "") == c.IsSet("input") {
		return cmdline.UsageErrorf(c, "give either PREVIEW or --input")
	}
	if c.IsSet("input") {
		text, err := u.ReadInput(cmdline.FlagText(c, "input"), document.MaxSize)
		if err != nil {
			return err
		}
		if err := document.CheckJSON(text); err != nil {
			return cmdline.UsageErrorf(c, "--input wants the output of 'site preview --json': %w", err)
		}
		if err := json.Unmarshal(text, preview); err != nil || preview.ID == "" {
			return cmdline.UsageErrorf(c, "--input wants the output of 'site preview --json': %w", cmp.Or(err, errors.New("it has no preview_id")))
		}
		u.noteEffect(preview)
	}
	if err := u.Consent(c, "Commit "+preview.ID+"?"); err != nil {
		return err
	}
	receipt, err := site.Commit(c.Context, preview)
	if err != nil {
		return err
	}
	if receipt.Replayed {
		u.Notef("it had been committed before, and this is that receipt")
	}
	return u.printReceipt(c, receipt)
}

func siteReceiptCommand(u *group) *cli.Command {
	return u.onSite(u.siteReceipt, &cli.Command{
		Name: "receipt", Usage: "print the receipt of a commit", ArgsUsage: "TARGET ID",
		Description: "Example: didwba site receipt shop.example.com receipt_91c2",
	})
}

func (u *group) siteReceipt(c *cli.Context, site *native.Site) error {
	receipt, err := site.Receipt(c.Context, operand(c))
	if err != nil {
		return err
	}
	return u.printReceipt(c, receipt)
}

func (u *group) printReceipt(c *cli.Context, r *native.Receipt) error {
	if c.Bool("json") {
		return u.JSON(r.Raw)
	}
	u.Linef("%s %s %s as event %d: %s", r.ID, r.Status, r.Action, r.Sequence, r.Summary)
	return nil
}
