package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
)

func logCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:  "log",
		Usage: "show every signature, refusal and key operation",
		Description: "Queries and headers are never recorded. --json prints one object a line.\n\n" +
			"Example: didwba agentd log --grant 3f9a1c07 --since 2h --follow",
		Flags: []cli.Flag{
			&cli.BoolFlag{
				Name:               "follow",
				Aliases:            []string{"f"},
				Usage:              "go on with new events",
				DisableDefaultText: true,
			},
			&cli.StringFlag{Name: "identity", Usage: "only the identity with this `NAME` or DID"},
			&cli.StringFlag{Name: "grant", Usage: "only the grant with this `ID`"},
			&cli.StringFlag{Name: "action", Usage: "only this `ACTION`, such as sign or backup"},
			&cli.StringFlag{Name: "since", Usage: "only from `WHEN`: 2h, 7d or an RFC 3339 time"},
			&cli.IntFlag{Name: "last", Usage: "only the last `N` past events", DefaultText: "all"},
			cmdline.SwitchFlag("refused", "only what was refused or failed"),
			cmdline.JSONFlag(),
		},
		Action: g.showLog,
	}
}

func (g *group) showLog(c *cli.Context) error {
	since, err := logStart(c)
	if err != nil {
		return err
	}

	query := agentd.LogQuery{
		Identity: cmdline.FlagText(c, "identity"),
		Grant:    cmdline.FlagText(c, "grant"),
		Action:   cmdline.FlagText(c, "action"),
		Refused:  c.Bool("refused"),
		Since:    since,
		Last:     c.Int("last"),
		Follow:   c.Bool("follow"),
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	// This starts the daemon if need be, which reading the log does not.
	if _, err := daemonconn.Call(c.Context, session, session.Client.Status); err != nil {
		return err
	}

	for event, err := range session.Client.Log(c.Context, query) {
		if c.Err() != nil {
			return nil //nolint:nilerr // an interrupt is the normal end of --follow
		}
		if err != nil {
			return daemonconn.Explain(err)
		}

		if err := g.printEvent(c, event); err != nil {
			return err
		}
	}

	return nil
}

// logStart returns the time that --since gives, or zero.
func logStart(c *cli.Context) (time.Time, error) {
	if !c.IsSet("since") {
		return time.Time{}, nil
	}

	text := cmdline.FlagText(c, "since")
	if ago, ok := cmdline.ParseDuration(text); ok {
		return time.Now().Add(-ago), nil
	}

	var start time.Time
	if err := start.UnmarshalText([]byte(text)); err != nil {
		return time.Time{}, cmdline.UsageErrorf(c,
			"--since is %q: want a duration such as 2h or 7d, or a time such as 2026-12-25T09:00:00Z", text)
	}

	return start, nil
}

// printEvent prints an event on one line, as text or as JSON.
func (g *group) printEvent(c *cli.Context, event agentd.Event) error {
	if !c.Bool("json") {
		_, err := fmt.Fprintln(g.Stdout, eventText(event))
		return err
	}

	encoder := json.NewEncoder(g.Stdout)
	encoder.SetEscapeHTML(false)

	return encoder.Encode(event)
}

func eventText(event agentd.Event) string {
	outcome := cmp.Or(event.Error, "ok")
	text := fmt.Sprintf("%s %s %s uid=%d pid=%d",
		event.Time.Format(time.RFC3339), event.Action, outcome, event.UID, event.PID)
	if event.Legacy {
		text += " legacy=true"
	}

	return text +
		fieldText("identity", event.Identity) +
		fieldText("grant", event.Grant) +
		fieldText("method", event.Method) +
		fieldText("url", event.Origin+event.Path) +
		fieldText("detail", event.Detail)
}

// fieldText returns " name=value", or "" for an empty value.
// It quotes a value that could pass for more than one field.
func fieldText(name, value string) string {
	if value == "" {
		return ""
	}

	quoted := strconv.Quote(value)
	hasEscapes := quoted != `"`+value+`"`
	if hasEscapes || strings.Contains(value, " ") {
		value = quoted
	}

	return " " + name + "=" + value
}
