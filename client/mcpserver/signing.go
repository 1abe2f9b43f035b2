package mcpserver

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/didwba/didwba/internal/wire"
)

// maySign applies the owner's rule, and then any rule of the client's own. A refusal by the
// owner's rule goes into the note of the tool call.
func (c Config) maySign(ctx context.Context, url string) (bool, error) {
	if c.AllowSigning == nil {
		noteUnsigned(ctx, url)
		return false, nil
	}

	allowed, err := c.AllowSigning(ctx, url)
	if err != nil {
		return false, err
	}
	if !allowed {
		noteUnsigned(ctx, url)
		return false, nil
	}

	if c.Client.MaySign == nil {
		return true, nil
	}

	return c.Client.MaySign(ctx, url)
}

// An unsignedNote tells the model why a request of one tool call was not signed.
type unsignedNote struct {
	origin atomic.Pointer[wire.Origin]
}

type unsignedNoteKey struct{}

// withUnsignedNote returns the context for one tool call, and its empty note.
func withUnsignedNote(ctx context.Context) (context.Context, *unsignedNote) {
	note := &unsignedNote{}

	return context.WithValue(ctx, unsignedNoteKey{}, note), note
}

// noteUnsigned records that the owner's rule refused a signature for url.
func noteUnsigned(ctx context.Context, url string) {
	note, ok := ctx.Value(unsignedNoteKey{}).(*unsignedNote)
	if !ok {
		return
	}

	target, err := wire.ParseTarget(url)
	if err != nil {
		return
	}

	note.origin.Store(&target.Origin)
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
