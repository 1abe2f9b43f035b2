package calling

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	a2aclient "github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/protocol/a2a"
)

// maxTaskPage is the largest page of tasks that A2A allows.
const maxTaskPage = 100

func taskCommand(g *group) *cli.Command {
	get := &cli.Command{
		Name:        "get",
		Usage:       "show a task's state, and its results so far",
		ArgsUsage:   "TARGET ID",
		Description: "Example: didwba task get agent.example.com 3f9a1c07",
		Flags: append(siteFlags(),
			cmdline.YesFlag(),
			&cli.StringFlag{Name: "save", Usage: "write the task's files to `DIR`"},
		),
		Action: g.getTask,
	}

	list := &cli.Command{
		Name:        "list",
		Usage:       "list the tasks that an agent of A2A 1.0 keeps for you",
		ArgsUsage:   "TARGET",
		Description: "Example: didwba task list agent.example.com --state working",
		Flags: append(siteFlags(),
			cmdline.YesFlag(),
			&cli.StringFlag{Name: "state", Usage: "only those in `STATE`, such as working or input-required"},
			&cli.StringFlag{Name: "context", Usage: "only those of the conversation with this `ID`"},
			&cli.IntFlag{Name: "limit", Value: 100, Usage: "at most `NUMBER` tasks"},
		),
		Action: g.listTasks,
	}

	cancel := &cli.Command{
		Name:        "cancel",
		Usage:       "ask an agent to end a task",
		ArgsUsage:   "TARGET ID",
		Description: "Example: didwba task cancel agent.example.com 3f9a1c07 --yes",
		Flags:       append(siteFlags(), cmdline.YesFlag()),
		Action:      g.cancelTask,
	}

	return &cli.Command{
		Name:  "task",
		Usage: "see or cancel your tasks at an A2A agent",
		Description: "To wait for a task or to answer it, use 'didwba call --resume ID'.\n\n" +
			"Example: didwba task list agent.example.com",
		Subcommands: []*cli.Command{get, list, cancel},
	}
}

func (g *group) getTask(c *cli.Context) error {
	id := strings.TrimSpace(c.Args().Get(1))

	var task *a2a.Task
	err := g.askAgent(c, client.Read, func(ctx context.Context, agent *a2aclient.Client) (err error) {
		task, err = agent.Task(ctx, id)
		return err
	})
	if err != nil {
		return err
	}

	if err := g.Table(c, task, taskTable(*task)); err != nil {
		return err
	}

	result := a2aclient.ResultOf(task.Artifacts)
	hasOutput := result.Text != "" || result.Data != nil
	if c.Bool("json") || !hasOutput {
		return g.saveFiles(c, result.Files)
	}

	g.Linef("")

	return g.printResult(c, result, "")
}

func (g *group) cancelTask(c *cli.Context) error {
	id := strings.TrimSpace(c.Args().Get(1))

	var task *a2a.Task
	err := g.askAgent(c, client.Write, func(ctx context.Context, agent *a2aclient.Client) (err error) {
		task, err = agent.Cancel(ctx, id)
		return err
	})
	if err != nil {
		return err
	}

	return g.Table(c, task, taskTable(*task))
}

func (g *group) listTasks(c *cli.Context) error {
	limit := c.Int("limit")
	filter := a2a.Filter{ContextID: cmdline.FlagText(c, "context"), PageSize: min(limit, maxTaskPage)}

	if c.IsSet("state") {
		filter.State = a2a.ReadState(c.String("state"))
		if filter.State == a2a.Unknown {
			return cmdline.UsageErrorf(c, "--state is %q: want submitted, working, input-required, "+
				"auth-required, completed, failed, canceled or rejected", c.String("state"))
		}
	}
	if limit < 1 {
		return cmdline.UsageErrorf(c, "--limit must be at least 1")
	}

	var tasks []a2a.Task
	err := g.askAgent(c, client.Read, func(ctx context.Context, agent *a2aclient.Client) (err error) {
		tasks, err = g.readTaskPages(ctx, agent, filter, limit)
		return err
	})
	if err != nil {
		return err
	}

	return g.Table(c, tasks, taskTable(tasks...))
}

// readTaskPages returns up to limit tasks, and tells the user if there are more.
func (g *group) readTaskPages(
	ctx context.Context, agent *a2aclient.Client, filter a2a.Filter, limit int,
) ([]a2a.Task, error) {
	tasks := []a2a.Task{}

	// The loop ends at a token that it has used before. That stops a cycle, and also the last
	// page, whose next token is empty like that of the first request.
	usedTokens := map[string]bool{}
	for !usedTokens[filter.PageToken] {
		usedTokens[filter.PageToken] = true

		page, nextToken, err := agent.Tasks(ctx, filter)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			break
		}
		tasks = append(tasks, page...)

		hasMore := len(tasks) > limit || (len(tasks) == limit && nextToken != "")
		if hasMore {
			g.Notef("there are more than these %d; see --limit", limit)
			return tasks[:limit], nil
		}

		filter.PageToken = nextToken
	}

	return tasks, nil
}

func taskTable(tasks ...a2a.Task) terminal.Table {
	table := terminal.Table{Heading: "ID STATE UPDATED MESSAGE", Empty: "there are no tasks"}
	for _, task := range tasks {
		status := task.Status
		table.Add(task.ID, string(status.State), brief(status.Timestamp, 40), brief(messageText(status.Message), 200))
	}

	return table
}

func messageText(message *a2a.Message) string {
	if message == nil {
		return ""
	}

	var texts []string
	for _, part := range message.Parts {
		texts = append(texts, part.Text)
	}

	return strings.Join(texts, " ")
}

// A taskRequest is a request about tasks, which A2A makes outside any skill.
type taskRequest func(context.Context, *a2aclient.Client) error

// A taskRunner makes a [taskRequest] the runner of an action.
type taskRunner struct {
	agent   *a2aclient.Client
	request taskRequest
}

// Run implements [client.Runner].
func (r taskRunner) Run(ctx context.Context, _ client.Call) (*client.Result, error) {
	return &client.Result{}, r.request(ctx, r.agent)
}

// askAgent sends a request to the target's one A2A agent, under the same rules of consent and
// the same timeouts as a call.
func (g *group) askAgent(c *cli.Context, effect client.Effect, request taskRequest) error {
	visit, err := g.openSite(c, a2aclient.Protocol{})
	if err != nil {
		return err
	}

	site, err := g.discoverAgents(c, visit)
	if err != nil {
		return err
	}
	if len(site.Agents) > 1 {
		return cmdline.UsageErrorf(c, "there are several agents; name %s or %s as the target",
			site.Agents[0].URL, site.Agents[1].URL)
	}

	agent, err := a2aclient.ClientOf(&site.Agents[0])
	if err != nil {
		return explainCall(c, err)
	}

	// The request starts as a copy of a discovered action, and so keeps what consent depends on:
	// the origin that was named, the card's provenance and the state of its proof.
	action := site.Agents[0].Actions[0]
	action.Effect = effect
	action.Endpoint = agent.Interface().URL
	action.InputSchema = json.RawMessage("{}")
	action.Unavailable = ""
	action.Runner = taskRunner{agent: agent, request: request}

	approve := func(_ context.Context, consent client.Consent) error { return g.askConsent(c, consent) }

	_, err = action.Call(c.Context, client.Call{Approve: approve})
	if errors.Is(err, errors.ErrUnsupported) {
		return terminal.WithStatus(err, terminal.ExitUnsupported)
	}
	if err != nil {
		return explainCall(c, err)
	}

	return nil
}
