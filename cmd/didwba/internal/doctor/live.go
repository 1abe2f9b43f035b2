package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// Fixes for a live document that was changed from elsewhere.
const (
	fixRestoreNewer = "restore a backup from the machine that changed it"
	fixCompromised  = "if it was not you, treat the binding key or the host as compromised"
)

// checkLive compares the live document with the local one. sample may be nil.
func (c *checkup) checkLive(local, live *did.Document, sample *sampleSignature) verdict {
	successor, superseded := live.Successor()

	switch {
	case live.Equal(local):
		return passed("the live document is the local one")
	case superseded:
		return failed("the live document is superseded by %s, which is not the DID held here", successor).
			withFix(fixRestoreNewer + ", or run 'didwba rotate --recovery FILE'; " + fixCompromised)
	case local.Deactivated() && live.Deactivated():
		return passed("the live document is deactivated too")
	case local.Deactivated():
		return failed("the live document is outdated: it is still active").
			withFix("run 'didwba deactivate' again; if that is done, deploy the files or purge the CDN")
	case live.Deactivated():
		return failed("the live document is deactivated, and the local one is not").withFix(fixCompromised)
	}

	difference, fix := describeDifference(local, live)

	if sample != nil && !sample.acceptedBy(live) {
		return failed("%s, and refuses the request key %s", difference, shortKeyID(sample.keyID)).withFix("%s", fix)
	}

	if c.identity.Rotation != nil {
		return warned("the rotation's next document is not live yet").withFix("run 'didwba rotate' again to finish it")
	}

	extra := extraKeys(local, live)
	if len(extra) > 0 {
		difference += fmt.Sprintf(", and accepts %.200s, which the local one does not", strings.Join(extra, ", "))
	}

	return failed("%s", difference).withFix("%s", fix)
}

// describeDifference is for two active documents that are not equal.
func describeDifference(local, live *did.Document) (difference, fix string) {
	localVersion, _ := local.Version()
	liveVersion, _ := live.Version()

	if liveVersion.Created.After(localVersion.Created) {
		return "the live document is newer than the local one",
			fixRestoreNewer + ", or go on from it with 'didwba rotate --now'; " + fixCompromised
	}

	return "the live document is outdated, or was published from elsewhere",
		"run 'didwba publish'; if that is done, deploy the files or purge the CDN"
}

// extraKeys names the keys that can sign by the live document, and not by the local one.
func extraKeys(local, live *did.Document) []string {
	var extra []string

	for _, method := range live.Authentication() {
		localKey, listed := local.AuthenticationKey(method.ID)
		if !listed || !localKey.Equal(method.Key) {
			extra = append(extra, shortKeyID(method.ID))
		}
	}

	return extra
}

// checkPredecessors checks that each earlier DID still leads to the next.
func (c *checkup) checkPredecessors(ctx context.Context) verdict {
	const fix = "run 'didwba publish', and keep old documents online for good: they lead to the current DID"

	if c.grant != nil {
		return skipped("a grant does not show them")
	}

	predecessors := c.identity.Predecessors
	if len(predecessors) == 0 {
		return skipped("there are none")
	}

	source := c.newResolver()
	chain := append(slices.Clone(predecessors), c.identity.DID)

	for i, predecessor := range predecessors {
		doc, err := source.Resolve(ctx, predecessor)
		if err != nil {
			return warned("%v", err).withFix(fix)
		}

		successor, _ := doc.Successor()
		if successor != chain[i+1] {
			return warned("the live document of %s does not name its successor", predecessor).withFix(fix)
		}
	}

	return passed("%d served, each naming its successor", len(predecessors))
}

// checkChain says whether someone else's DID is still in force.
func (c *checkup) checkChain(ctx context.Context, live *did.Document) verdict {
	if !live.Deactivated() {
		return passed("the DID is active")
	}

	chain, err := c.newResolver().Follow(ctx, live.ID())
	if errors.Is(err, resolver.ErrDeactivated) {
		return failed("%s", withoutURL(err)).withFix("the identity is retired; ask its owner for another")
	}
	if err != nil {
		return failed("the DID is superseded, and its chain fails: %v", err).
			withFix("ask the owner for the current DID by another channel")
	}

	return failed("the DID is superseded by %s (%s)", chain.Current.ID(), chain.Assurance).
		withFix("use that DID, if the assurance is enough for you")
}

// checkClaimedHandle checks the handle that a document names.
func (c *checkup) checkClaimedHandle(ctx context.Context, live *did.Document) verdict {
	handle, claimed := live.Handle()
	if !claimed || live.Deactivated() {
		return skipped("the document has no handle in use")
	}

	named, outcome := c.checkHandle(ctx, handle)
	if outcome.status != Fail && named != live.ID() {
		return failed("%s names another DID, %s", handle, named).
			withFix("its owner runs 'didwba publish', which brings the record up to date")
	}

	return outcome
}

// checkHandle also returns the DID that the handle's record names. That is zero if no record was read.
func (c *checkup) checkHandle(ctx context.Context, handle did.Handle) (did.DID, verdict) {
	const fix = "its owner runs 'didwba publish --handle', and serves the record on port 443"

	binding, err := c.newResolver().ResolveHandle(ctx, handle)
	id := binding.DID

	if lookupErr, ok := errors.AsType[*net.DNSError](err); ok && id.IsZero() {
		return id, c.explainDNS(ctx, handle.Domain(), lookupErr)
	}

	switch {
	case errors.Is(err, resolver.ErrBlocked):
		return id, failed("%s: %v", handle, err).withFix("if you trust that host, name it with --allow-private")
	case errors.Is(err, resolver.ErrTLS):
		return id, connectionFault(handle.Domain(), err)
	case errors.Is(err, resolver.ErrRevoked), errors.Is(err, resolver.ErrSuspended):
		return id, failed("%s: %v", handle, err).withFix("use the DID, or ask the operator of %s", handle.Domain())
	case err != nil:
		return id, failed("%s: %v", handle, err).withFix(fix)
	case binding.Assurance == resolver.ProviderConfirmed:
		return id, warned("%s is %s, but the document does not name this handle (%s)", handle, id, binding.Assurance).
			withFix(fix)
	default:
		return id, passed("%s is %s (%s)", handle, id, binding.Assurance)
	}
}
