package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func approvalCommands(g *group) []*cli.Command {
	return []*cli.Command{{
		Name:        "pending",
		Usage:       "list the requests that wait for your approval",
		Description: "Example: didwba agentd pending",
		Flags:       []cli.Flag{cmdline.JSONFlag()},
		Action:      g.listPending,
	}, {
		Name:        "approve",
		Usage:       "let a waiting request be signed",
		ArgsUsage:   "[ID]",
		Description: "With no ID, it shows each waiting request and asks.\n\nExample: didwba agentd approve 7be402d1",
		Action:      g.approve,
	}, {
		Name:        "deny",
		Usage:       "refuse a waiting request",
		ArgsUsage:   "ID",
		Description: "Example: didwba agentd deny 7be402d1",
		Action:      g.deny,
	}}
}

func (g *group) listPending(c *cli.Context) error {
	pending, err := daemonconn.CallOnce(g.UI, c, (*agentd.Client).Pending)
	if err != nil {
		return err
	}

	table := terminal.Table{Heading: "ID IDENTITY GRANT PROCESS LEFT REQUEST", Empty: "no request is waiting"}
	for _, request := range pending {
		left := time.Until(request.Deadline).Round(time.Second).String()
		table.Add(request.ID, request.Identity, request.Grant, processText(request), left, requestText(request))
	}

	return g.Table(c, pending, table)
}

// processText describes the process that asks. Its name is quoted, since the process chose it.
func processText(request agentd.Pending) string {
	return fmt.Sprintf("%q pid %d uid %d", request.Process, request.PID, request.UID)
}

// requestText describes what an approval would allow.
func requestText(request agentd.Pending) string {
	text := request.Method + " " + request.URL
	if request.BodyDigest != nil {
		text += " (with a body)"
	}
	if request.Legacy {
		text += " (legacy header: good for ANY request to that host)"
	}

	return text
}

func (g *group) approve(c *cli.Context) error {
	if c.NArg() == 1 {
		return g.answer(c, c.Args().First(), true)
	}

	// Even a single request is shown, and approved by its ID. Otherwise the agent
	// could swap it for another after the owner had looked.
	pending, err := daemonconn.CallOnce(g.UI, c, (*agentd.Client).Pending)
	if err != nil {
		return err
	}
	if len(pending) == 0 {
		return errors.New("no request is waiting")
	}

	var failures []error
	for _, request := range pending {
		question := fmt.Sprintf("Let %s sign as %s: %s?", processText(request), request.Identity, requestText(request))

		approved, err := g.Confirm(c.Context, question)
		if errors.Is(err, terminal.ErrNoTerminal) {
			return cmdline.UsageErrorf(c, "missing ID; 'didwba agentd pending' lists them")
		}
		if err != nil {
			return err
		}

		if err := g.answer(c, request.ID, approved); err != nil {
			failures = append(failures, err)
		}
	}

	return errors.Join(failures...)
}

func (g *group) deny(c *cli.Context) error {
	return g.answer(c, c.Args().First(), false)
}

// answer approves or denies one waiting request, and says which request that was.
func (g *group) answer(c *cli.Context, id string, approved bool) error {
	send := func(client *agentd.Client, ctx context.Context) (agentd.Pending, error) {
		if approved {
			return client.Approve(ctx, id)
		}

		return client.Deny(ctx, id)
	}

	request, err := daemonconn.CallOnce(g.UI, c, send)
	if err != nil {
		return err
	}

	outcome := "denied"
	if approved {
		outcome = "approved"
	}
	g.Notef("%s as %s: %s", outcome, request.Identity, requestText(request))

	return nil
}
