package resolver

import (
	"context"
	"errors"
)

const (
	maxLargeReads = 4
	// A fetch that waits holds about 200 KiB of buffers, its connection's included.
	maxLargeWaits = 32
)

// turns lets a few fetches read a large document, and a few more wait to.
type turns struct{ admitted, reading chan struct{} }

func newTurns() turns {
	return turns{make(chan struct{}, maxLargeReads+maxLargeWaits), make(chan struct{}, maxLargeReads)}
}

// take waits for a turn, which release ends.
func (t turns) take(ctx context.Context) error {
	select {
	case t.admitted <- struct{}{}:
	default:
		return errors.New("the queue for large documents is full")
	}
	select {
	case t.reading <- struct{}{}:
		return nil
	case <-ctx.Done():
		<-t.admitted
		return ctx.Err()
	}
}

func (t turns) release() {
	<-t.reading
	<-t.admitted
}
