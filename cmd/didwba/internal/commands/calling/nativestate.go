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
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// maxStateFileSize limits the file of --from, which may hold a state for each event of an earlier run.
const maxStateFileSize = 8 * document.MaxSize

func scopeFlag() cli.Flag {
	return &cli.StringFlag{Name: "scope", Usage: "only the part with this `NAME`, such as cart", DefaultText: "all"}
}

func siteStateCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:        "state",
		Usage:       "print its state, with the sequence number",
		ArgsUsage:   "TARGET",
		Description: "Example: didwba site state shop.example.com --scope cart",
		Flags:       nativeFlags(scopeFlag()),
		Action:      g.withNativeSite(g.siteState),
	}
}

func (g *group) siteState(c *cli.Context, site *native.Site) error {
	state, err := site.State(c.Context, cmdline.FlagText(c, "scope"))
	if err != nil {
		return err
	}

	return g.JSON(state)
}

func siteEventsCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "events",
		Usage:     "follow the changes to its state",
		ArgsUsage: "TARGET",
		Description: "A broken stream is resumed, and after a gap the state is fetched afresh. With --json,\n" +
			"each line has the event and the state after it, and will do as the file for --from.\n\n" +
			"Example: didwba site events shop.example.com --scope cart --json",
		Flags: nativeFlags(
			scopeFlag(),
			&cli.Int64Flag{
				Name:        "since",
				Usage:       "start after event `N`, with no state to patch",
				DefaultText: "the present",
			},
			&cli.StringFlag{Name: "from", Usage: "start at the last state in `FILE`, or - for stdin"},
			cmdline.SwitchFlag("once", "stop at the present"),
		),
		Action: g.withNativeSite(g.siteEvents),
	}
}

func (g *group) siteEvents(c *cli.Context, site *native.Site) error {
	from, err := g.startingState(c, site)
	if err != nil {
		return err
	}

	once := c.Bool("once")
	changes := site.Follow(c.Context, from)
	if once {
		changes = site.CatchUp(c.Context, from)
	}

	g.Notef("reading the events after %d", from.Sequence)

	for change, err := range changes {
		if !once && c.Err() != nil {
			return nil // An interrupt is the normal way to stop following.
		}
		if err != nil {
			return err
		}

		if err := g.printChange(c, change); err != nil {
			return err
		}
	}

	return nil
}

// printChange prints a change on one line.
func (g *group) printChange(c *cli.Context, change native.Change) error {
	if c.Bool("json") {
		encoder := json.NewEncoder(g.Stdout)
		encoder.SetEscapeHTML(false)

		return encoder.Encode(change)
	}

	if change.Event == nil {
		g.Linef("%d resync %s", change.Sequence, change.Resync)
		return nil
	}

	g.Linef("%d %s %s", change.Sequence, cmp.Or(change.Event.Type, "-"), cmp.Or(change.Event.ReceiptID, "-"))

	return nil
}

// startingState returns the state that --since or --from names, or else the site's present state.
func (g *group) startingState(c *cli.Context, site *native.Site) (nativeprotocol.State, error) {
	scope := cmdline.FlagText(c, "scope")

	switch {
	case c.IsSet("since") && c.IsSet("from"):
		return nativeprotocol.State{}, cmdline.UsageErrorf(c, "give --since or --from, not both")
	case c.Int64("since") < 0:
		return nativeprotocol.State{}, cmdline.UsageErrorf(c, "--since cannot be negative")
	case c.IsSet("since"):
		return nativeprotocol.State{Sequence: c.Int64("since"), Scope: scope}, nil
	case c.IsSet("from"):
		return g.readStateFile(c, scope)
	}

	return site.State(c.Context, scope)
}

// readStateFile returns the last state in the file of --from. If a scope is given, the state must be of it.
func (g *group) readStateFile(c *cli.Context, scope string) (nativeprotocol.State, error) {
	text, err := g.ReadInput(cmdline.FlagText(c, "from"), maxStateFileSize)
	if err != nil {
		return nativeprotocol.State{}, err
	}

	state, err := decodeLastState(text)
	if err != nil {
		return state, cmdline.UsageErrorf(c, "--from wants the output of 'site state' or 'site events --json': %w", err)
	}

	if scope != "" && scope != state.Scope {
		return state, cmdline.UsageErrorf(c, "the state in --from is of the scope %q, not %q", state.Scope, scope)
	}

	return state, nil
}

// decodeLastState decodes a series of JSON states, and returns the last.
func decodeLastState(text []byte) (nativeprotocol.State, error) {
	var last nativeprotocol.State

	decoder := json.NewDecoder(bytes.NewReader(text))
	for decoder.More() {
		var state nativeprotocol.State
		if err := decoder.Decode(&state); err != nil {
			return state, err
		}
		last = state
	}

	if last.Scope == "" {
		return last, errors.New("it has no scope")
	}

	return last, nil
}
