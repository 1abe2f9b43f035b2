package calling

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

func sitePreviewCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "preview",
		Usage:     "see what an action would do, and get the id to commit",
		ArgsUsage: "TARGET ACTION [name=value...]",
		Description: "It changes nothing. The effect goes to stderr, and the preview's id to stdout.\n\n" +
			"Example: didwba site preview shop.example.com cart.add product_id=product:pack quantity=1",
		Flags:  nativeFlags(inputFlag("arguments")),
		Action: g.withNativeSite(g.sitePreview),
	}
}

func (g *group) sitePreview(c *cli.Context, site *native.Site) error {
	capabilities, err := site.Capabilities(c.Context)
	if err != nil {
		return err
	}

	name := secondArgument(c)
	action, ok := findNativeAction(capabilities.Actions, name)
	if !ok {
		err := terminal.WithStatus(fmt.Errorf("%w, %q", client.ErrNoAction, name), terminal.ExitUsage)
		return terminal.WithHint(err, "'didwba site capabilities %s' lists them", terminal.ShellQuote(c.Args().First()))
	}

	arguments, err := g.arguments(c, &client.Action{InputSchema: action.InputSchema}, c.Args().Slice()[2:])
	if err != nil {
		return err
	}

	preview, err := site.Preview(c.Context, action.Name, arguments)
	if err != nil {
		return err
	}

	if c.Bool("json") {
		return g.JSON(preview.Raw)
	}

	g.noteEffect(preview)
	g.Notef("nothing has changed; to make it so, run: %s", commitCommandLine(c, preview.ID))
	g.Linef("%s", preview.ID)

	return nil
}

// findNativeAction returns the action with the given name. If none has exactly that name, case is ignored.
func findNativeAction(actions []nativeprotocol.Action, name string) (nativeprotocol.Action, bool) {
	for _, action := range actions {
		if action.Name == name {
			return action, true
		}
	}

	for _, action := range actions {
		if strings.EqualFold(action.Name, name) {
			return action, true
		}
	}

	return nativeprotocol.Action{}, false
}

// A patchOperation is one step of an RFC 6902 patch.
type patchOperation struct {
	Op    string
	Path  string
	From  string
	Value json.RawMessage
}

// noteEffect tells the user on stderr what a preview says that its action would do.
func (g *group) noteEffect(preview *nativeprotocol.Preview) {
	const maxShown = 30

	arguments := brief(compactJSON(preview.Arguments), 2000)
	g.Notef("the site's preview of %s %s: %s", preview.Action, arguments, brief(preview.Effect.Summary, 2000))

	operations := document.Lenient[[]patchOperation](preview.Effect.Patch)
	for _, operation := range operations[:min(len(operations), maxShown)] {
		line := operation.Op + " " + operation.From + " " + operation.Path + " " + compactJSON(operation.Value)
		g.Notef("  %s", brief(line, 500))
	}
	if len(operations) > maxShown {
		g.Notef("  and %d more changes, which 'site preview --json' shows", len(operations)-maxShown)
	}

	if !preview.ExpiresAt.IsZero() {
		risk := cmp.Or(preview.Risk, "not rated")
		g.Notef("its risk is %s, and it expires at %s", risk, preview.ExpiresAt.Format(time.RFC3339))
	}
}

func siteCommitCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "commit",
		Usage:     "confirm a preview, and have the site act on it once",
		ArgsUsage: "TARGET [PREVIEW]",
		Description: "PREVIEW is the id. With --input in its place, the effect is shown again, and the receipt\n" +
			"is checked against its digest. After an unclear failure, run the same command again:\n" +
			"it cannot act twice. A stale or expired preview exits with 5.\n\n" +
			"Example: didwba site commit shop.example.com preview_7f3a --yes",
		Flags:  nativeFlags(cmdline.YesFlag(), inputFlag("the output of 'site preview --json'")),
		Action: g.withNativeSite(g.siteCommit),
	}
}

func (g *group) siteCommit(c *cli.Context, site *native.Site) error {
	preview, err := g.previewToCommit(c)
	if err != nil {
		return err
	}

	if c.IsSet("input") {
		g.noteEffect(preview)
	}
	if err := g.Consent(c, "Commit "+preview.ID+"?"); err != nil {
		return err
	}

	receipt, err := site.Commit(c.Context, preview)
	if err != nil {
		return err
	}
	if receipt.Replayed {
		g.Notef("it had been committed before, and this is that receipt")
	}

	return g.printReceipt(c, receipt)
}

// previewToCommit returns the preview that the second argument or --input names.
func (g *group) previewToCommit(c *cli.Context) (*nativeprotocol.Preview, error) {
	// A bare id does not say whether it needs confirming. Consent is always asked, so confirming is the default.
	preview := &nativeprotocol.Preview{ID: secondArgument(c), RequiresConfirmation: true}

	hasID := preview.ID != ""
	hasInput := c.IsSet("input")
	if (hasID && hasInput) || (!hasID && !hasInput) {
		return nil, cmdline.UsageErrorf(c, "give either PREVIEW or --input")
	}
	if hasID {
		return preview, nil
	}

	text, err := g.ReadInput(cmdline.FlagText(c, "input"), document.MaxSize)
	if err != nil {
		return nil, err
	}

	if err := decodePreview(text, preview); err != nil {
		return nil, cmdline.UsageErrorf(c, "--input wants the output of 'site preview --json': %w", err)
	}

	return preview, nil
}

// decodePreview reads a saved preview. The members that text lacks keep the values that they have in preview.
func decodePreview(text []byte, preview *nativeprotocol.Preview) error {
	if err := document.CheckJSON(text); err != nil {
		return err
	}

	if err := json.Unmarshal(text, preview); err != nil {
		return err
	}

	if preview.ID == "" {
		return errors.New("it has no preview_id")
	}

	return nil
}

func siteReceiptCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "receipt",
		Usage:       "print the receipt of a commit",
		ArgsUsage:   "TARGET ID",
		Description: "Example: didwba site receipt shop.example.com receipt_91c2",
		Flags:       nativeFlags(),
		Action:      g.withNativeSite(g.siteReceipt),
	}
}

func (g *group) siteReceipt(c *cli.Context, site *native.Site) error {
	receipt, err := site.Receipt(c.Context, secondArgument(c))
	if err != nil {
		return err
	}

	return g.printReceipt(c, receipt)
}

func (g *group) printReceipt(c *cli.Context, receipt *nativeprotocol.Receipt) error {
	if c.Bool("json") {
		return g.JSON(receipt.Raw)
	}

	g.Linef("%s %s %s as event %d: %s", receipt.ID, receipt.Status, receipt.Action, receipt.Sequence, receipt.Summary)

	return nil
}
