package calling

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

func callCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "call",
		Usage:     "run one of a site's actions, signed with your identity",
		ArgsUsage: "TARGET ACTION [name=value...]",
		Description: "Values are converted by the action's schema; name:=JSON gives one as it is. An\n" +
			"action needs your consent if it may write, if another origin serves or describes\n" +
			"it, or if its description has an invalid proof.\n\n" +
			"Example: didwba call weather.example.com forecast city=Oslo days=3",
		Flags: append(siteFlags(),
			protocolFlag(),
			cmdline.YesFlag(),
			&cli.StringFlag{Name: "input", Usage: "take arguments from the JSON object in `FILE`, or - for stdin"},
			waitFlag(),
			&cli.StringFlag{Name: "resume", Usage: "go on with the earlier call that has this `ID`"},
			&cli.StringFlag{Name: "save", Usage: "write the answer's files to `DIR`"},
		),
		Action: g.call,
	}
}

func waitFlag() cli.Flag {
	return &cli.DurationFlag{
		Name:  "wait",
		Value: 15 * time.Second,
		Usage: "wait `DURATION` for an answer that comes later",
	}
}

// A callResult is what call prints with --json.
type callResult struct {
	Protocol string `json:"protocol"`
	Action   string `json:"action"`
	*client.Result
}

func (g *group) call(c *cli.Context) error {
	visit, err := g.openSite(c)
	if err != nil {
		return err
	}

	site, err := g.discoverAgents(c, visit)
	if err != nil {
		return err
	}

	id, words := splitActionID(c.Args().Tail())
	agent, action, err := g.findAction(site, id)
	if err != nil {
		return err
	}

	arguments, err := g.arguments(c, action, words)
	if err != nil {
		return explainAction(c, err, action)
	}

	call := client.Call{
		Arguments: arguments,
		Approve:   g.approver(c, arguments),
		Wait:      c.Duration("wait"),
		Resume:    cmdline.FlagText(c, "resume"),
	}

	var streamed strings.Builder
	if !c.Bool("json") {
		call.OnText = func(text string) { fmt.Fprint(io.MultiWriter(g.Stdout, &streamed), text) }
	}

	g.noteChosenAction(agent, action)
	result, err := action.Call(c.Context, call)

	// A result may come with an error, since what was sent may yet be answered.
	if result != nil {
		g.noteHowToResume(c, agent, action, result)
	}

	if refused, ok := errors.AsType[*client.ConsentError](err); ok {
		g.notePreview(refused.Preview)
	}
	if err != nil {
		return explainAction(c, err, action)
	}

	if c.Bool("json") {
		printErr := g.JSON(callResult{Protocol: agent.Protocol, Action: action.ID, Result: result})
		saveErr := g.saveFiles(c, result.Files)

		return errors.Join(printErr, saveErr)
	}

	return g.printResult(c, result, streamed.String())
}

// splitActionID takes the action's id from the front of words. An id such as "GET /path" may be
// typed as two words.
func splitActionID(words []string) (id string, rest []string) {
	if len(words) > 1 && strings.HasPrefix(words[1], "/") {
		return words[0] + " " + words[1], words[2:]
	}

	return words[0], words[1:]
}

// noteChosenAction says whose action is about to be called, and what cannot be relied on.
func (g *group) noteChosenAction(agent *client.Agent, action *client.Action) {
	g.Notef("using %s (%s)", agent.Protocol, brief(cmp.Or(agent.Name, agent.URL), 80))

	if agent.Proof == client.ProofInvalid {
		g.Notef("warning: the proof on its description is invalid")
	}
	if err := action.CheckSchema(); err != nil {
		g.Notef("warning: %v", err)
	}
}

// noteHowToResume prints the command that goes on with a call that is not done.
func (g *group) noteHowToResume(c *cli.Context, agent *client.Agent, action *client.Action, result *client.Result) {
	resume := fmt.Sprintf("didwba call %s %s --protocol %s --resume %s",
		terminal.ShellQuote(c.Args().First()),
		terminal.ShellQuote(action.ID),
		agent.Protocol,
		terminal.ShellQuote(result.ID))

	switch result.State {
	case client.Pending:
		g.Notef("there is no answer yet; to go on waiting, run: %s --wait 5m", resume)
	case client.InputRequired:
		g.Notef("the agent needs more; to answer, run: %s text=ANSWER", resume)
	}
}

// approver returns the function that gets consent, from --yes or from the person at the terminal.
// It returns nil if there is neither.
func (g *group) approver(c *cli.Context, arguments client.Arguments) func(context.Context, client.Consent) error {
	if !c.Bool("yes") && !terminal.HasTerminal() {
		return nil
	}

	return func(_ context.Context, consent client.Consent) error {
		if !c.Bool("yes") {
			g.noteWhatWouldBeSent(consent.Action, arguments)
		}
		g.notePreview(consent.Preview)

		return g.askConsent(c, consent)
	}
}

func (g *group) askConsent(c *cli.Context, consent client.Consent) error {
	return g.Consent(c, "Go on, though "+strings.Join(consent.Reasons, " and ")+"?")
}

func (g *group) noteWhatWouldBeSent(action *client.Action, arguments client.Arguments) {
	text, _ := json.Marshal(arguments) // Each argument is valid JSON.
	g.Notef("%s would send %s to %s", action.ID, brief(string(text), 2000), action.Endpoint)

	for _, note := range action.Notes {
		g.Notef("note: %s", brief(note, 500))
	}
}

func (g *group) notePreview(preview *client.Result) {
	if preview != nil {
		g.Notef("the site's preview: %s", brief(preview.Text+" "+string(preview.Data), 4000))
	}
}
