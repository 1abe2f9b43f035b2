package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
)

func approvalCommands(u *ui) []*cli.Command {
	return []*cli.Command{{
		Name:        "pending",
		Usage:       "list the requests that wait for your approval",
		Description: "Example: didwba agentd pending",
		Flags:       []cli.Flag{jsonFlag()},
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

func (u *ui) listPending(c *cli.Context) error {
	pending, err := askOnce(u, c, (*agentd.Client).Pending)
	if err != nil {
		return err
	}
	t := table{heading: "ID IDENTITY GRANT PROCESS LEFT REQUEST", empty: "no request is waiting"}
	for _, p := range pending {
		t.add(p.ID, p.Identity, p.Grant, processOf(p), time.Until(p.Deadline).Round(time.Second).String(), requestOf(p))
	}
	return u.table(c, pending, t)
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

func (u *ui) approve(c *cli.Context) error {
	if c.NArg() == 1 {
		return u.answer(c, c.Args().First(), true)
	}
	// Never "the only one" unseen: the agent could swap it between a look and the yes.
	pending, err := askOnce(u, c, (*agentd.Client).Pending)
	if err == nil && len(pending) == 0 {
		err = errors.New("no request is waiting")
	}
	for _, p := range pending {
		yes, errAsk := u.confirm(c.Context, fmt.Sprintf("Let %s sign as %s: %s?", processOf(p), p.Identity, requestOf(p)))
		if errors.Is(errAsk, errNoTerminal) {
			return usagef(c, "missing ID; 'didwba agentd pending' lists them")
		} else if errAsk != nil {
			return errAsk
		}
		err = errors.Join(err, u.answer(c, p.ID, yes))
	}
	return err
}

func (u *ui) answer(c *cli.Context, id string, yes bool) error {
	send, done := (*agentd.Client).Deny, "denied"
	if yes {
		send, done = (*agentd.Client).Approve, "approved"
	}
	p, err := askOnce(u, c, func(client *agentd.Client, ctx context.Context) (agentd.Pending, error) { return send(client, ctx, id) })
	if err == nil {
		u.notef("%s as %s: %s", done, p.Identity, requestOf(p))
	}
	return err
}
