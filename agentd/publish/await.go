package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

const (
	firstPause    = 200 * time.Millisecond
	longestPause  = 3 * time.Second
	progressEvery = 15 * time.Second
)

var errDiffers = errors.New("another version of the document is served")

// A Resolver fetches documents as a verifier would.
type Resolver interface {
	Resolve(context.Context, did.DID) (*did.Document, error)
}

// await returns nil once an edition is live, and after the deadline the last reason why
// it is not. It checks at least once.
func (p *Publisher) await(ctx context.Context, one edition, deadline time.Time) error {
	var reported time.Time

	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := p.checkLive(ctx, one)
		left := time.Until(deadline)
		if err == nil || left <= 0 {
			return err
		}

		if time.Since(reported) > progressEvery {
			p.notef("waiting up to %s more: %v", left.Round(time.Second), err)
			reported = time.Now()
		}

		select {
		case <-time.After(min(pause, left)):
		case <-ctx.Done():
			return err
		}
	}
}

func (p *Publisher) checkLive(ctx context.Context, one edition) error {
	id := one.doc.ID()

	switch live, err := p.Resolver().Resolve(ctx, id); {
	case one.Withdrawn && errors.Is(err, resolver.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !sameEffect(live, one.doc):
		return fmt.Errorf("%s: %w", id.URL(), errDiffers)
	}

	return nil
}

// Advice names the likely causes of [ErrNotLive], or of a resolver's error.
func Advice(err error, id did.DID) string {
	switch {
	case errors.Is(err, resolver.ErrNotFound):
		advice := "the folder may not be deployed yet, or may not be the root of " + id.Host()
		if id.Segments() == nil || slices.ContainsFunc(id.Segments(), func(s string) bool { return strings.HasPrefix(s, ".") }) {
			advice += "; many deploys skip folders such as .well-known that start with a dot (on GitHub Pages, add a .nojekyll file)"
		}
		return advice
	case errors.Is(err, resolver.ErrRedirect):
		return "the document must be served at exactly this URL, with no redirect to www or elsewhere"
	case errors.Is(err, resolver.ErrTLS):
		return "the host needs HTTPS with a trusted certificate; for a private CA, use --ca-file"
	case errors.Is(err, resolver.ErrBlocked):
		return "if you trust that host, add --allow-private " + id.Hostname()
	case errors.Is(err, resolver.ErrMalformed), errors.Is(err, resolver.ErrTooLarge):
		return "the site may answer unknown paths with its home page; did.json must be served unchanged"
	case errors.Is(err, resolver.ErrStatus):
		return "the file must be readable by anyone, with no login or bot check"
	case errors.Is(err, resolver.ErrProof):
		return "the document must not be edited after it is proved"
	case errors.Is(err, resolver.ErrWrongID), errors.Is(err, errDiffers):
		return "an earlier file may still be deployed, or cached by a CDN"
	}
	return "check that " + id.Host() + " is in DNS and serves HTTPS"
}
