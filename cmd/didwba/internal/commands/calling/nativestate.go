package calling

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/document"
)

func scopeFlag() cli.Flag {
	return &cli.StringFlag{Name: "scope", Usage: "only the part with this `NAME`, such as cart", DefaultText: "all"}
}

func siteStateCommand(u *group) *cli.Command {
	return u.onSite(u.siteState, &cli.Command{
		Name: "state", Usage: "print its state, with the sequence number", ArgsUsage: "TARGET",
		Description: "Example: didwba site state shop.example.com --scope cart",
		Flags:       []cli.Flag{scopeFlag()},
	})
}

func (u *group) siteState(c *cli.Context, site *native.Site) error {
	state, err := site.State(c.Context, cmdline.FlagText(c, "scope"))
	if err != nil {
		return err
	}
	return u.JSON(state)
}

func siteEventsCommand(u *group) *cli.Command {
	return u.onSite(u.siteEvents, &cli.Command{
		Name: "events", Usage: "follow the changes to its state", ArgsUsage: "TARGET",
		Description: "A broken stream is resumed, and after a gap the state is fetched afresh. With --json,\n" +
			"each line has the event and the state after it, and will do as the file for --from.\n\n" +
			"Example: didwba site events shop.example.com --scope cart --json",
		Flags: []cli.Flag{
			scopeFlag(),
			&cli.Int64Flag{Name: "since", Usage: "start after event `N`, with no state to patch", DefaultText: "the present"},
			&cli.StringFlag{Name: "from", Usage: "start at the last state in `FILE`, or - for stdin"},
			cmdline.SwitchFlag("once", "stop at the present"),
		},
	})
}

func (u *group) siteEvents(c *cli.Context, site *native.Site) error {
	from, err := u.startingState(c, site)
	if err != nil {
		return err
	}
	changes, lines := site.Follow, json.NewEncoder(u.Stdout)
	if lines.SetEscapeHTML(false); c.Bool("once") {
		changes = site.CatchUp
	}
	u.Notef("reading the events after %d", from.Sequence)
	for change, err := range changes(c.Context, from) {
		switch event := change.Event; {
		case c.Err() != nil && !c.Bool("once"):
			return nil // an interrupt is how following ends
		case err != nil:
			return err
		case c.Bool("json"):
			if err := lines.Encode(change); err != nil {
				return err
			}
		case event == nil:
			u.Linef("%d resync %s", change.Sequence, change.Resync)
		default:
			u.Linef("%d %s %s", change.Sequence, cmp.Or(event.Type, "-"), cmp.Or(event.ReceiptID, "-"))
		}
	}
	return nil
}

func (u *group) startingState(c *cli.Context, site *native.Site) (state native.State, err error) {
	scope := cmdline.FlagText(c, "scope")
	switch {
	case c.IsSet("since") && c.IsSet("from"):
		return state, cmdline.UsageErrorf(c, "give --since or --from, not both")
	case c.Int64("since") < 0:
		return state, cmdline.UsageErrorf(c, "--since cannot be negative")
	case c.IsSet("since"):
		return native.State{Sequence: c.Int64("since"), Scope: scope}, nil
	case !c.IsSet("from"):
		return site.State(c.Context, scope)
	}
	text, err := u.ReadInput(cmdline.FlagText(c, "from"), 8*document.MaxSize)
	if err != nil {
		return state, err
	}
	for values := json.NewDecoder(bytes.NewReader(text)); values.More() && err == nil; {
		state = native.State{}
		err = values.Decode(&state)
	}
	if err != nil || state.Scope == "" {
		return state, cmdline.UsageErrorf(c, "--from wants the output of 'site state' or 'site events --json': %w", cmp.Or(err, errors.New("it has no scope")))
	}
	if scope != "" && scope != state.Scope {
		return state, cmdline.UsageErrorf(c, "the state in --from is of the scope %q, not %q", state.Scope, scope)
	}
	return state, nil
}
