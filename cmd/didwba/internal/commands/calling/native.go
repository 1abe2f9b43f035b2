package calling

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func siteCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "site",
		Usage: "read and write a site that offers the Agent Native Web contract",
		Description: "A write goes preview, commit, receipt. With no manifest at TARGET, the exit status is 4.\n\n" +
			"Example: didwba site query shop.example.com text=backpack --token-file token",
		Subcommands: []*cli.Command{
			siteManifestCommand(g),
			siteCapabilitiesCommand(g),
			siteQueryCommand(g),
			siteAskCommand(g),
			siteGetCommand(g),
			siteStateCommand(g),
			siteEventsCommand(g),
			siteMediaCommand(g),
			siteDataCommand(g),
			sitePreviewCommand(g),
			siteCommitCommand(g),
			siteReceiptCommand(g),
		},
	}
}

// inputFlag returns --input, which reads what the command needs from a JSON file.
func inputFlag(what string) cli.Flag {
	return &cli.StringFlag{Name: "input", Usage: "take " + what + " from the JSON object in `FILE`, or - for stdin"}
}

// nativeFlags returns the flags that every subcommand of site has, followed by a subcommand's own.
func nativeFlags(own ...cli.Flag) []cli.Flag {
	return append(siteFlags(), own...)
}

// withNativeSite returns an action that opens the site named by the first argument, and then calls run.
func (g *group) withNativeSite(run func(*cli.Context, *native.Site) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		visit, err := g.openSite(c, native.Protocol{})
		if err != nil {
			return err
		}

		site, err := native.OpenWith(c.Context, visit.client, visit.client.HTTPClient(visit.target), visit.target)
		if err != nil {
			return explainNativeOpen(c, err)
		}

		if err := run(c, site); err != nil {
			return explainCall(c, err)
		}

		return nil
	}
}

// explainNativeOpen adds the exit status and the next step to a failure to find the manifest.
func explainNativeOpen(c *cli.Context, err error) error {
	switch {
	case errors.Is(err, native.ErrNoManifest):
		err = terminal.WithStatus(err, terminal.ExitUnsupported)
		return terminal.WithHint(err,
			"'didwba discover' tries the other protocols, and 'didwba form' is for plain HTML")

	case errors.Is(err, http.ErrSchemeMismatch):
		return terminal.WithHint(err, "for a site with no TLS, start the target with http://")
	}

	return explainCall(c, err)
}

// explainNative adds the exit status and the next step to the failure of a commit.
// It returns nil for an error that is not particular to Agent Native Web.
func explainNative(c *cli.Context, err error) error {
	if unclear, ok := errors.AsType[*native.UnclearError](err); ok {
		return terminal.WithHint(err,
			"to find out, run with the same credentials: %s", commitCommandLine(c, unclear.PreviewID))
	}

	switch {
	case errors.Is(err, native.ErrStale):
		err = terminal.WithStatus(err, terminal.ExitApproval)
		return terminal.WithHint(err, "this request changed nothing; make a new preview, and approve that")

	case errors.Is(err, native.ErrConfirmation):
		err = terminal.WithStatus(err, terminal.ExitApproval)
		return terminal.WithHint(err, "to confirm it, run: %s", commitCommandLine(c, "PREVIEW"))
	}

	return nil
}

// commitCommandLine returns the shell command that commits a preview at the site that this command names.
func commitCommandLine(c *cli.Context, previewID string) string {
	return "didwba site commit " + terminal.ShellQuote(c.Args().First()) + " " + terminal.ShellQuote(previewID)
}

// secondArgument returns the argument after the site, without the spaces that a paste may add.
func secondArgument(c *cli.Context) string {
	return strings.TrimSpace(c.Args().Get(1))
}

// compactJSON returns JSON on one line.
func compactJSON(raw json.RawMessage) string {
	var line bytes.Buffer
	_ = json.Compact(&line, raw) // The JSON has been parsed before, or is absent.

	return line.String()
}
