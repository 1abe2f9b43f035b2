package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/didwba/didwba/resolver"
)

// The pace at which a document is read back.
const (
	firstRetryDelay   = 200 * time.Millisecond
	longestRetryDelay = 3 * time.Second
	progressInterval  = 15 * time.Second
)

// errUnpublished is the answer of [operation.checkLive] for an identity that nobody can look up yet.
var errUnpublished = errors.New("the identity has not been published")

// makeLive is the last step of every operation but a rotation. With no target it can only check
// whether the documents are live already.
func (op *operation) makeLive(ctx context.Context) (Result, error) {
	id := op.identity.DID
	result := Result{DID: id, Target: op.target, Rotating: op.identity.Rotation != nil}

	if op.target.IsZero() {
		err := op.checkLive(ctx)
		if errors.Is(err, errUnpublished) {
			return result, nil
		}

		result.Live = err == nil

		return result, err
	}

	if op.target.Dir != "" {
		result.File, _ = fileIn(op.target.Dir, id.URL()) // the write reports a path that cannot be used
	}

	if err := op.replaceForeign(ctx); err != nil {
		return result, err
	}

	_, err := op.writeAndConfirm(ctx)
	result.Live = err == nil

	return result, err
}

// writeAndConfirm publishes the identity's documents. It returns since when the current one has been live.
func (op *operation) writeAndConfirm(ctx context.Context) (liveSince time.Time, _ error) {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return time.Time{}, err
	}

	store := op.openStore()

	plan, err := op.plan(ctx, store, local)
	if err != nil {
		return time.Time{}, err
	}

	if err := op.write(ctx, store, plan.writes); err != nil {
		return time.Time{}, err
	}

	if err := op.rememberTarget(ctx); err != nil {
		return time.Time{}, err
	}

	if err := store.deploy(ctx, local.Identity.DID, local.Handle); err != nil {
		return time.Time{}, err
	}

	if err := op.confirm(ctx, plan.awaited); err != nil {
		return time.Time{}, err
	}

	seenEarlier := !local.LiveSince.IsZero() && local.LiveSince.Before(time.Now())
	if plan.wasLive && seenEarlier {
		return local.LiveSince, nil
	}

	return time.Now(), nil
}

func (op *operation) write(ctx context.Context, store store, documents []localDocument) error {
	for _, document := range documents {
		write := store.put
		if document.withdrawn {
			write = store.withdraw
		}

		err := write(ctx, document.doc)
		if err == nil {
			continue
		}

		if !document.past {
			return err
		}

		op.warnNotPublished(document, err)
	}

	return nil
}

func (op *operation) warnNotPublished(predecessor localDocument, err error) {
	op.warnf("the document of the earlier DID %s was not published: %v", predecessor.doc.ID(), err)
}

func (op *operation) rememberTarget(ctx context.Context) error {
	return op.callDaemon(ctx, func(ctx context.Context) error {
		return op.daemon.SetPublication(ctx, op.identity.Name, op.target)
	})
}

// checkLive writes nothing. It returns nil if the identity's documents are live already, and
// [errUnpublished] if the identity is not known to be published at all.
func (op *operation) checkLive(ctx context.Context) error {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	documents, err := local.documents()
	if err != nil {
		return err
	}
	documents = slices.DeleteFunc(documents, func(document localDocument) bool { return document.past })

	err = op.confirm(ctx, documents)
	if !errors.Is(err, ErrNotLive) {
		return err
	}

	knownToBePublished := !local.Identity.Publication.IsZero() || errors.Is(err, ErrOtherVersion)
	if knownToBePublished {
		return err
	}

	seen := op.observe(ctx, op.openStore(), local.current.ID())
	if seen.absent() {
		return errUnpublished
	}

	// For a deactivation the daemon's record is not enough: only the host can say that it has nothing.
	if local.First && !local.current.Deactivated() {
		return errUnpublished
	}

	return err
}

// confirm waits for documents to be live, and tells the daemon of each that is.
func (op *operation) confirm(ctx context.Context, documents []localDocument) error {
	deadline := time.Now().Add(op.config.Wait)

	for _, document := range documents {
		if err := op.awaitLive(ctx, document, deadline); err != nil {
			return fmt.Errorf("%w: %w", ErrNotLive, err)
		}

		err := op.callDaemon(ctx, func(ctx context.Context) error {
			return op.daemon.Seen(ctx, op.identity.Name, document.doc)
		})
		if err != nil {
			return err
		}
	}

	return nil
}

// awaitLive returns nil once a document is live. After the deadline it returns the last reason
// why the document is not. It checks at least once.
func (op *operation) awaitLive(ctx context.Context, document localDocument, deadline time.Time) error {
	var lastNotice time.Time

	for delay := firstRetryDelay; ; delay = min(2*delay, longestRetryDelay) {
		err := op.readBack(ctx, document)
		if err == nil {
			return nil
		}

		left := time.Until(deadline)
		if left <= 0 {
			return err
		}

		if time.Since(lastNotice) > progressInterval {
			text := fmt.Sprintf("waiting up to %s more: %v", left.Round(time.Second), err)
			op.notify(Notice{Kind: NoticeWaiting, Text: text, Wait: left})
			lastNotice = time.Now()
		}

		select {
		case <-time.After(min(delay, left)):
		case <-ctx.Done():
			return err
		}
	}
}

// readBack fetches a document's public URL once, and returns nil if the document is live.
func (op *operation) readBack(ctx context.Context, document localDocument) error {
	id := document.doc.ID()

	live, err := op.network.resolve(ctx, id)
	if document.withdrawn && errors.Is(err, resolver.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}

	if !sameEffect(live, document.doc) {
		return fmt.Errorf("%s: %w", id.URL(), ErrOtherVersion)
	}

	return nil
}
