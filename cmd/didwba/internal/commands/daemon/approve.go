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

func approvalCommands(u *group) []*cli.Command {
	return []*cli.Command{{
		Name:        "pending",
		Usage:       "list the requests that wait for your approval",
		Description: "Example: didwba agentd pending",
		Flags:       []cli.Flag{cmdline.JsonFlag()},
		Action:      u.listPending,
	}, {
		Name:        "approve",
		Usage:       "let a waiting request be signed",
		ArgsUsage:   "[ID]",
		Description: "With no ID, it shows each waiting request and asks.\n\nExample: didwba agentd approve 7be402d1",
		Action:      u.approve,
	}, {
		Name:        "deny",
		Usage:       "refuse a waiting request",
		ArgsUsage:   "ID",
		Description: "Example: didwba agentd deny 7be402d1",
		Action:      func(c *cli.Context) error { return u.answer(c, c.Args().First(), false) },
	}}
}

func (u *group) listPending(c *cli.Context) error {
	pending, err := daemonconn.AskOnce(u.UI, c, (*agentd.Client).Pending)
	if err != nil {
		return err
	}
	t := terminal.Table{Heading: "ID IDENTITY GRANT PROCESS LEFT REQUEST", Empty: "no request is waiting"}
	for _, p := range pending {
		t.Add(p.ID, p.Identity, p.Grant, processOf(p), time.Until(p.Deadline).Round(time.Second).String(), requestOf(p))
	}
	return u.Table(c, pending, t)
}

// processOf quotes the name, which the process chose.
func processOf(p agentd.Pending) string {
	return fmt.Sprintf("%q pid %d uid %d", p.Process, p.PID, p.UID)
}

func requestOf(p agentd.Pending) string {
	text := p.Method + " " + p.URL
	if p.BodyDigest != nil {
		text += " (with a body)"
	}
	if p.Legacy {
		text += " (legacy header: good for ANY request to that host)"
	}
	return text
}

func (u *group) approve(c *cli.Context) error {
	if c.NArg() == 1 {
		return u.answer(c, c.Args().First(), true)
	}
	// Never "the only one" unseen: the agent could swap it between a look and the yes.
	pending, err := daemonconn.AskOnce(u.UI, c, (*agentd.Client).Pending)
	if err == nil && len(pending) == 0 {
		err = errors.New("no request is waiting")
	}
	for _, p := range pending {
		yes, errAsk := u.Confirm(c.Context, fmt.Sprintf("Let %s sign as %s: %s?", processOf(p), p.Identity, requestOf(p)))
		if errors.Is(errAsk, terminal.ErrNoTerminal) {
			return cmdline.UsageErrorf(c, "missing ID; 'didwba agentd pending' lists them")
		} else if errAsk != nil {
			return errAsk
		}
		err = errors.Join(err, u.answer(c, p.ID, yes))
	}
	return err
}

func (u *group) answer(c *cli.Context, id string, yes bool) error {
	send, done := (*agentd.Client).Deny, "denied"
	if yes {
		send, done = (*agentd.Client).Approve, "approved"
	}
	p, err := daemonconn.AskOnce(u.UI, c, func(client *agentd.Client, ctx context.Context) (agentd.Pending, error) { return send(client, ctx, id) })
	if err == nil {
		u.Notef("%s as %s: %s", done, p.Identity, requestOf(p))
	}
	return err
}
