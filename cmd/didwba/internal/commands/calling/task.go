package calling

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	a2aprotocol "github.com/didwba/didwba/protocol/a2a"
)

func taskCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:        "task",
		Usage:       "see or cancel your tasks at an A2A agent",
		Description: "To wait for a task or to answer it, use 'didwba call --resume ID'.\n\nExample: didwba task list agent.example.com",
		Subcommands: []*cli.Command{{
			Name:        "get",
			Usage:       "show a task's state, and its results so far",
			ArgsUsage:   "TARGET ID",
			Description: "Example: didwba task get agent.example.com 3f9a1c07",
			Flags:       append(siteFlags(), cmdline.YesFlag(), &cli.StringFlag{Name: "save", Usage: "write the task's files to `DIR`"}),
			Action:      u.getTask,
		}, {
			Name:        "list",
			Usage:       "list the tasks that an agent of A2A 1.0 keeps for you",
			ArgsUsage:   "TARGET",
			Description: "Example: didwba task list agent.example.com --state working",
			Flags: append(siteFlags(), cmdline.YesFlag(),
				&cli.StringFlag{Name: "state", Usage: "only those in `STATE`, such as working or input-required"},
				&cli.StringFlag{Name: "context", Usage: "only those of the conversation with this `ID`"},
				&cli.IntFlag{Name: "limit", Value: 100, Usage: "at most `NUMBER` tasks"}),
			Action: u.listTasks,
		}, {
			Name:        "cancel",
			Usage:       "ask an agent to end a task",
			ArgsUsage:   "TARGET ID",
			Description: "Example: didwba task cancel agent.example.com 3f9a1c07 --yes",
			Flags:       append(siteFlags(), cmdline.YesFlag()),
			Action:      u.cancelTask,
		}},
	}
}

func (u *group) getTask(c *cli.Context) error {
	var task *a2a.Task
	err := u.withAgent(c, client.Read, func(ctx context.Context, agent *a2a.Client) (err error) {
		task, err = agent.Task(ctx, strings.TrimSpace(c.Args().Get(1)))
		return err
	})
	if err != nil {
		return err
	}
	if err := u.Table(c, task, taskTable(*task)); err != nil {
		return err
	}
	result := a2a.ResultOf(task.Artifacts)
	if c.Bool("json") {
		return u.saveFiles(c, result.Files)
	}
	if result.Text != "" || result.Data != nil {
		u.Linef("")
		return u.printResult(c, result, "")
	}
	return u.saveFiles(c, result.Files)
}

func (u *group) cancelTask(c *cli.Context) error {
	var task *a2a.Task
	err := u.withAgent(c, client.Write, func(ctx context.Context, agent *a2a.Client) (err error) {
		task, err = agent.Cancel(ctx, strings.TrimSpace(c.Args().Get(1)))
		return err
	})
	if err != nil {
		return err
	}
	return u.Table(c, task, taskTable(*task))
}

func (u *group) listTasks(c *cli.Context) error {
	limit, tasks := c.Int("limit"), []a2a.Task{}
	filter := a2a.Filter{ContextID: cmdline.FlagText(c, "context"), PageSize: min(limit, 100)}
	if c.IsSet("state") {
		if filter.State = a2aprotocol.ReadState(c.String("state")); filter.State == a2a.Unknown {
			return cmdline.UsageErrorf(c, "--state is %q: want submitted, working, input-required, auth-required, completed, failed, canceled or rejected", c.String("state"))
		}
	}
	if limit < 1 {
		return cmdline.UsageErrorf(c, "--limit must be at least 1")
	}
	err := u.withAgent(c, client.Read, func(ctx context.Context, agent *a2a.Client) error {
		for seen := map[string]bool{}; !seen[filter.PageToken]; {
			page, next, err := agent.Tasks(ctx, filter)
			if err != nil || len(page) == 0 {
				return err
			}
			if tasks = append(tasks, page...); len(tasks) > limit || len(tasks) == limit && next != "" {
				u.Notef("there are more than these %d; see --limit", limit)
				tasks = tasks[:limit]
				break
			}
			seen[filter.PageToken], filter.PageToken = true, next // the last page leads to "", which was the first
		}
		return nil
	})
	if err != nil {
		return err
	}
	return u.Table(c, tasks, taskTable(tasks...))
}

func taskTable(tasks ...a2a.Task) terminal.Table {
	t := terminal.Table{Heading: "ID STATE UPDATED MESSAGE", Empty: "there are no tasks"}
	for _, task := range tasks {
		var words []string
		if m := task.Status.Message; m != nil {
			for _, part := range m.Parts {
				words = append(words, part.Text)
			}
		}
		t.Add(task.ID, string(task.Status.State), brief(task.Status.Timestamp, 40), brief(strings.Join(words, " "), 200))
	}
	return t
}

// A taskRunner lets a request about a task meet the same rules of consent as a call.
type taskRunner func(context.Context) error

func (r taskRunner) Run(ctx context.Context, _ client.Call) (*client.Result, error) {
	return &client.Result{}, r(ctx)
}

func (u *group) withAgent(c *cli.Context, effect client.Effect, do func(context.Context, *a2a.Client) error) error {
	v, err := u.openSite(c, a2a.Protocol{})
	if err != nil {
		return err
	}
	site, err := v.discover(c.Context)
	if err != nil {
		u.noteProblems(site)
		return err
	}
	if len(site.Agents) > 1 {
		return cmdline.UsageErrorf(c, "there are several agents; name %s or %s as the target", site.Agents[0].URL, site.Agents[1].URL)
	}
	agent, err := a2a.ClientOf(&site.Agents[0])
	if err != nil {
		return explainCall(c, err)
	}
	action := site.Agents[0].Actions[0] // it knows which origin was named
	action.Effect, action.Endpoint, action.InputSchema, action.Unavailable = effect, agent.Interface().URL, []byte("{}"), ""
	action.Runner = taskRunner(func(ctx context.Context) error { return do(ctx, agent) })
	_, err = action.Call(c.Context, client.Call{Approve: func(_ context.Context, consent client.Consent) error {
		return u.Consent(c, fmt.Sprintf("Go on, though %s?", strings.Join(consent.Reasons, " and ")))
	}})
	if errors.Is(err, errors.ErrUnsupported) {
		return terminal.WithStatus(err, terminal.ExitUnsupported)
	} else if err != nil {
		return explainCall(c, err)
	}
	return nil
}
