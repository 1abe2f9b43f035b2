package calling

import (
	"errors"
	"net/http"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// explainAction is [explainCall] for a known action, whose arguments the user can look up.
func explainAction(c *cli.Context, err error, action *client.Action) error {
	if errors.Is(err, client.ErrArguments) {
		target := terminal.ShellQuote(c.Args().First())
		id := terminal.ShellQuote(action.ID)
		err = terminal.WithHint(err, "'didwba discover %s %s' shows its arguments", target, id)
	}

	return explainCall(c, err)
}

// explainCall gives the error of a call its exit status and next step.
func explainCall(c *cli.Context, err error) error {
	if explained := explainNative(c, err); explained != nil {
		return explained
	}

	switch {
	case errors.Is(err, client.ErrArguments):
		return terminal.WithStatus(err, terminal.ExitUsage)
	case errors.Is(err, client.ErrNeedsConsent):
		err = terminal.WithStatus(err, terminal.ExitApproval)
		return terminal.WithHint(err, "the action was not run; add --yes, or run it at a terminal")
	case errors.Is(err, client.ErrUnavailable):
		return terminal.WithStatus(err, terminal.ExitUnsupported)
	case errors.Is(err, client.ErrUnclear):
		return terminal.WithHint(err, "it was not sent again; check with the site before you repeat it")
	case errors.Is(err, client.ErrTimeout):
		return terminal.WithHint(err, "to wait longer, set --timeout")
	}

	refusal, siteAnswered := errors.AsType[*client.Error](err)
	if !siteAnswered {
		return advice.ForNetwork(err)
	}

	switch {
	case refusal.Status == http.StatusUnauthorized:
		err = terminal.WithStatus(err, terminal.ExitRefused)
		return terminal.WithHint(err,
			"if it wants a token or a key, see --credentials in '%s --help'; if a DID, run 'didwba doctor'",
			c.Command.HelpName)
	case refusal.Status == http.StatusForbidden:
		return terminal.WithStatus(err, terminal.ExitRefused)
	case refusal.RetryAfter > 0:
		return terminal.WithHint(err, "the site says to retry after %d s", refusal.RetryAfter)
	default:
		return err
	}
}
