package mcpserver

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/didwba/didwba/internal/wire"
)

// An unsignedNote tells the model why a request of one tool call was not signed.
type unsignedNote struct{ origin atomic.Pointer[wire.Origin] }

type unsignedNoteKey struct{}

func withUnsignedNote(ctx context.Context) (context.Context, *unsignedNote) {
	note := &unsignedNote{}

	return context.WithValue(ctx, unsignedNoteKey{}, note), note
}

type maySign = func(ctx context.Context, url string) (bool, error)

// notingRefusals returns the owner's rule, changed to put each no in the tool call's note.
func notingRefusals(rule maySign) maySign {
	return func(ctx context.Context, url string) (bool, error) {
		allowed, err := rule(ctx, url)
		if allowed || err != nil {
			return allowed, err
		}

		note, noting := ctx.Value(unsignedNoteKey{}).(*unsignedNote)
		if target, err := wire.ParseTarget(url); err == nil && noting {
			note.origin.Store(&target.Origin)
		}

		return false, nil
	}
}

// text is empty if the owner's rule has refused nothing.
func (n *unsignedNote) text() string {
	origin := n.origin.Load()
	if origin == nil {
		return ""
	}

	return fmt.Sprintf("A request went without the owner's identity. "+
		"Only the owner can have it signed, by starting this server with --allow %.300s", origin)
}
