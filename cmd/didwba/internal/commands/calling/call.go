package calling

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/document"
)

func callCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "call",
		Usage:     "run one of a site's actions, signed with your identity",
		ArgsUsage: "TARGET ACTION [name=value...]",
		Description: "Values are converted by the action's schema; name:=JSON gives one as it is. An\n" +
			"action needs your consent if it may write, if another origin serves or describes\n" +
			"it, or if its description has an invalid proof.\n\n" +
			"Example: didwba call weather.example.com forecast city=Oslo days=3",
		Flags: append(siteFlags(), protocolFlag(), cmdline.YesFlag(),
			&cli.StringFlag{Name: "input", Usage: "take arguments from the JSON object in `FILE`, or - for stdin"},
			&cli.DurationFlag{Name: "wait", Value: 15 * time.Second, Usage: "wait `DURATION` for an answer that comes later"},
			&cli.StringFlag{Name: "resume", Usage: "go on with the earlier call that has this `ID`"},
			&cli.StringFlag{Name: "save", Usage: "write the answer's files to `DIR`"}),
		Action: u.call,
	}
}

type callResult struct {
	Protocol string `json:"protocol"`
	Action   string `json:"action"`
	*client.Result
}

func (u *group) call(c *cli.Context) error {
	v, err := u.openSite(c)
	if err != nil {
		return err
	}
	site, err := v.discover(c.Context)
	if err != nil {
		u.noteProblems(site)
		return err
	}
	id, words := c.Args().Get(1), c.Args().Slice()[2:]
	if len(words) > 0 && strings.HasPrefix(words[0], "/") { // GET /path, with no quotes
		id, words = id+" "+words[0], words[1:]
	}
	agent, action, err := site.Find(id)
	if err != nil {
		u.noteProblems(site)
		return terminal.WithStatus(err, terminal.ExitUsage)
	}
	call := client.Call{Wait: c.Duration("wait"), Resume: cmdline.FlagText(c, "resume")}
	if call.Arguments, err = u.arguments(c, action, words); err != nil {
		return explainArguments(c, err, action)
	}
	call.Approve = u.approver(c, call.Arguments)
	var streamed strings.Builder
	if !c.Bool("json") {
		call.OnText = func(text string) { fmt.Fprint(io.MultiWriter(u.Stdout, &streamed), text) }
	}
	u.Notef("using %s (%s)", agent.Protocol, brief(cmp.Or(agent.Name, agent.URL), 80))
	if agent.Proof == client.ProofInvalid {
		u.Notef("warning: the proof on its description is invalid")
	}

	result, err := action.Call(c.Context, call)
	if refused, ok := errors.AsType[*client.ConsentError](err); ok {
		u.notePreview(refused.Preview)
	}
	if result != nil { // also with an error, since what was sent may yet be answered
		again := fmt.Sprintf("didwba call %s %s --protocol %s --resume %s", terminal.ShellQuote(c.Args().First()), terminal.ShellQuote(action.ID), agent.Protocol, terminal.ShellQuote(result.ID))
		switch result.State {
		case client.Pending:
			u.Notef("there is no answer yet; to go on waiting, run: %s --wait 5m", again)
		case client.InputRequired:
			u.Notef("the agent needs more; to answer, run: %s text=ANSWER", again)
		}
	}
	if err != nil {
		return explainArguments(c, err, action)
	}
	if c.Bool("json") {
		return errors.Join(u.JSON(callResult{agent.Protocol, action.ID, result}), u.saveFiles(c, result.Files))
	}
	return u.printResult(c, result, streamed.String())
}

func explainArguments(c *cli.Context, err error, action *client.Action) error {
	if errors.Is(err, client.ErrArguments) {
		err = terminal.WithHint(err, "'didwba discover %s %s' shows its arguments", terminal.ShellQuote(c.Args().First()), terminal.ShellQuote(action.ID))
	}
	return explainCall(c, err)
}

// arguments reads words over --input. A first word may be the JSON itself.
func (u *group) arguments(c *cli.Context, action *client.Action, words []string) (client.Arguments, error) {
	var err error

	text := []byte("{}")
	switch input := c.String("input"); {
	case isJSONObject(input):
		text = []byte(input)
	case c.IsSet("input"):
		text, err = u.ReadInput(strings.TrimSpace(input), document.MaxSize)
	case len(words) > 0 && isJSONObject(words[0]):
		text = []byte(words[0])
		words = words[1:]
	}
	if err != nil {
		return nil, err
	}

	arguments, err := decodeArguments(text)
	if err != nil {
		return nil, fmt.Errorf("%w: the input must be one JSON object: %w", client.ErrArguments, err)
	}

	typed, err := action.ParseArguments(words)
	if err != nil {
		return nil, err
	}
	maps.Copy(arguments, typed)

	return arguments, nil
}

func isJSONObject(word string) bool { return strings.HasPrefix(strings.TrimSpace(word), "{") }

func decodeArguments(text []byte) (client.Arguments, error) {
	if err := document.CheckJSON(text); err != nil {
		return nil, err
	}

	var arguments client.Arguments
	if err := json.Unmarshal(text, &arguments); err != nil {
		return nil, err
	}
	if arguments == nil {
		return nil, errors.New("it is null")
	}

	return arguments, nil
}

// approver returns nil where nobody can say yes.
func (u *group) approver(c *cli.Context, arguments client.Arguments) func(context.Context, client.Consent) error {
	if !c.Bool("yes") {
		_, done, err := terminal.OpenTerminal()
		if err != nil {
			return nil
		}
		done()
	}
	return func(_ context.Context, consent client.Consent) error {
		if !c.Bool("yes") {
			text, _ := json.Marshal(arguments) // its parts are JSON
			u.Notef("%s would send %s to %s", consent.Action.ID, brief(string(text), 2000), consent.Action.Endpoint)
			for _, note := range consent.Action.Notes {
				u.Notef("note: %s", brief(note, 500))
			}
		}
		u.notePreview(consent.Preview)
		return u.Consent(c, "Go on, though "+strings.Join(consent.Reasons, " and ")+"?")
	}
}

func (u *group) notePreview(preview *client.Result) {
	if preview != nil {
		u.Notef("the site's preview: %s", brief(preview.Text+" "+string(preview.Data), 4000))
	}
}

func (u *group) printResult(c *cli.Context, r *client.Result, streamed string) error {
	text := strings.TrimPrefix(r.Text, streamed)
	if whole := streamed + text; whole != "" && !strings.HasSuffix(whole, "\n") {
		text += "\n"
	}
	if r.Data != nil && r.State != client.Pending {
		text += string(r.Data) + "\n"
	}
	if r.State == client.Pending {
		text += strings.Map(terminal.Inert, r.ID) + "\n"
	}
	if text+streamed == "" && len(r.Files) == 1 && r.Files[0].URL == "" && !c.IsSet("save") && !terminal.IsTerminal(os.Stdout) {
		text, r.Files = string(r.Files[0].Content), nil
	}
	_, err := io.WriteString(u.Stdout, text)
	return errors.Join(err, u.saveFiles(c, r.Files))
}

// saveFiles lets a site choose no more than a plain name, and overwrite nothing.
func (u *group) saveFiles(c *cli.Context, files []client.File) error {
	for i, file := range files {
		name := strings.Map(terminal.Inert, filepath.Base(strings.ReplaceAll(file.Name, `\`, "/")))
		if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") {
			name = fmt.Sprint("file-", i+1)
		}
		switch dir := c.String("save"); {
		case file.URL != "":
			u.Notef("the answer links to a file at %s", file.URL)
		case dir == "" && !c.Bool("json"):
			u.Notef("the answer has the file %s, of %d bytes; --save DIR would keep it", name, len(file.Content))
		case dir != "":
			if err := os.MkdirAll(dir, 0o750); err != nil {
				return err
			}
			path := filepath.Join(dir, name)
			out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			for n := 2; errors.Is(err, os.ErrExist); n++ {
				path = filepath.Join(dir, fmt.Sprint(n, "-", name))
				out, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			}
			if err != nil {
				return err
			}
			_, err = out.Write(file.Content)
			if err := cmp.Or(err, out.Close()); err != nil {
				return err
			}
			u.Notef("wrote %s", path)
		}
	}
	return nil
}
