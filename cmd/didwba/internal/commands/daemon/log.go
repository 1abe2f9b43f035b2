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

func logCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:  "log",
		Usage: "show every signature, refusal and key operation",
		Description: "Queries and headers are never recorded. --json prints one object a line.\n\n" +
			"Example: didwba agentd log --grant 3f9a1c07 --since 2h --follow",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on with new events", DisableDefaultText: true},
			&cli.StringFlag{Name: "identity", Usage: "only the identity with this `NAME` or DID"},
			&cli.StringFlag{Name: "grant", Usage: "only the grant with this `ID`"},
			&cli.StringFlag{Name: "action", Usage: "only this `ACTION`, such as sign or backup"},
			&cli.StringFlag{Name: "since", Usage: "only from `WHEN`: 2h, 7d or an RFC 3339 time"},
			&cli.IntFlag{Name: "last", Usage: "only the last `N` past events", DefaultText: "all"},
			cmdline.SwitchFlag("refused", "only what was refused or failed"),
			cmdline.JsonFlag(),
		},
		Action: u.showLog,
	}
}

func (u *group) showLog(c *cli.Context) error {
	value := func(name string) string { return cmdline.FlagText(c, name) }
	q := agentd.LogQuery{
		Identity: value("identity"), Grant: value("grant"), Action: value("action"),
		Refused: c.Bool("refused"), Last: c.Int("last"), Follow: c.Bool("follow"),
	}
	if ago, ok := cmdline.ParseSpan(value("since")); ok {
		q.Since = time.Now().Add(-ago)
	} else if c.IsSet("since") && q.Since.UnmarshalText([]byte(value("since"))) != nil {
		return cmdline.UsageErrorf(c, "--since is %q: want a duration such as 2h or 7d, or a time such as 2026-12-25T09:00:00Z", value("since"))
	}
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	if _, err := daemonconn.Ask(c.Context, s, s.Client.Status); err != nil { // starts the daemon
		return err
	}
	lines := json.NewEncoder(u.Stdout)
	lines.SetEscapeHTML(false)
	for event, err := range s.Client.Log(c.Context, q) {
		switch {
		case c.Err() != nil:
			return nil // an interrupt is how following ends
		case err != nil:
		case c.Bool("json"):
			err = lines.Encode(event)
		default:
			_, err = fmt.Fprintln(u.Stdout, logLine(event))
		}
		if err != nil {
			return daemonconn.Explain(err)
		}
	}
	return nil
}

// logLine quotes any value that could pass for more than one field.
func logLine(e agentd.Event) string {
	line := []string{fmt.Sprintf("%s %s %s uid=%d pid=%d", e.Time.Format(time.RFC3339), e.Action, cmp.Or(e.Error, "ok"), e.UID, e.PID)}
	if e.Legacy {
		line = append(line, "legacy=true")
	}
	for _, field := range [][2]string{{"identity", e.Identity}, {"grant", e.Grant}, {"method", e.Method}, {"url", e.Origin + e.Path}, {"detail", e.Detail}} {
		value := field[1]
		if quoted := strconv.Quote(value); quoted[1:len(quoted)-1] != value || strings.Contains(value, " ") {
			value = quoted
		}
		if value != "" {
			line = append(line, field[0]+"="+value)
		}
	}
	return strings.Join(line, " ")
}
