package identity

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
)

func publishCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "publish",
		Usage: "put an identity's document where verifiers will look, and check it",
		Description: "It reads the live document first, and never replaces it by an older one. It exits with\n" +
			"status 1 until the document is live, so run it again after a deploy of your own.\n\n" +
			"Example: didwba publish --dir ./site --exec 'rsync -r site/ web:/srv/www' --wait 2m",
		Flags: append(publishingFlags(0),
			&cli.StringFlag{Name: "handle", Usage: "also publish the short `NAME`, such as alice.example.com"},
		),
		Action: g.publish,
	}
}

func (g *group) publish(c *cli.Context) error {
	publisher, identity, err := g.chosenPublisher(c)
	if err != nil {
		return err
	}

	if !c.IsSet("handle") {
		result, err := publisher.Publish(c.Context, identity.Name)

		return g.reportPublished(c, identity, result, err, result.DID.URL())
	}

	handle, err := readHandle(c, identity.DID)
	if err != nil {
		return err
	}

	result, err := publisher.SetHandle(c.Context, identity.Name, handle)

	return g.reportPublished(c, identity, result, err, result.DID.URL())
}

// readHandle reads --handle. A name with no dot is on the domain of id.
func readHandle(c *cli.Context, id did.DID) (did.Handle, error) {
	name := strings.TrimSpace(c.String("handle"))
	if !strings.Contains(name, ".") {
		name += "." + id.Hostname()
	}

	handle, err := did.ParseHandle(name)
	if err != nil {
		return did.Handle{}, cmdline.UsageError(c, err)
	}

	return handle, nil
}

type publishResult struct {
	DID     did.DID `json:"did"`
	URL     string  `json:"url"`
	File    string  `json:"file,omitempty"`
	Live    bool    `json:"live"`
	Problem string  `json:"problem,omitempty"`
}

// reportPublished ends a command with what a publisher has returned for identity. text is the
// command's result without --json. It is also printed for a document that is written, but not live.
func (g *group) reportPublished(
	c *cli.Context, identity agentd.Identity, result publish.Result, publishErr error, text string,
) error {
	const nameTarget = "run 'didwba publish --dir WEBROOT' or 'didwba publish --to URL'"

	notLive := errors.Is(publishErr, publish.ErrNotLive)
	if publishErr != nil && !notLive {
		return explainPublishing(c, publishErr, identity.DID)
	}

	output := publishResult{DID: result.DID, URL: result.DID.URL(), File: result.File, Live: result.Live}
	if notLive {
		output.Problem = publishErr.Error()
	}

	neverPublished := !result.Live && !notLive
	if neverPublished {
		g.Notef("verifiers see the change only once you " + nameTarget)

		return g.Result(c, output, text)
	}

	if err := g.Result(c, output, text); err != nil {
		return err
	}

	if result.Rotating {
		g.Notef("a rotation is unfinished; 'didwba rotate' goes on with it")
	}

	if result.Live {
		g.Notef("it is live")

		return nil
	}

	if result.Target.IsZero() {
		return terminal.WithHint(publishErr, "this machine does not know where it is published; "+nameTarget)
	}

	err := terminal.WithHint(publishErr,
		"the document is written; once %s serves it, run 'didwba publish --identity %s' to check",
		result.DID.Host(), terminal.ShellQuote(identity.Name))

	return explainPublishing(c, err, result.DID)
}
