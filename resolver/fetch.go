package resolver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
)

const (
	fetchTimeout = 10 * time.Second

	// Real documents have a few KiB. Those past smallDocument take turns, so that
	// a full house of fetches cannot hold a MiB and its parse each.
	smallDocument = 32 << 10
)

type fetched struct {
	doc    *did.Document
	size   int
	header http.Header
}

// fetch gets and checks id's document. A large one waits for its turn.
func (r *Resolver) fetch(ctx context.Context, id did.DID, try attempt) (fetched, *Error) {
	fail := func(kind, cause error) *Error { return &Error{id.URL(), kind, cause} }

	resp, err := r.get(ctx, id.URL())
	if err != nil {
		return fetched{}, fail(connectionFault(err), err)
	}
	defer resp.Body.Close()

	if resp.StatusCode != http.StatusOK {
		return fetched{}, fail(statusFault(resp))
	}
	if resp.ContentLength > did.MaxDocumentSize {
		return fetched{}, fail(ErrTooLarge, nil)
	}

	body, err := io.ReadAll(io.LimitReader(resp.Body, smallDocument))
	if err == nil && len(body) == smallDocument {
		leave, noTurn := try.enterLargeRead(ctx)
		if noTurn != nil {
			return fetched{}, fail(ErrBusy, noTurn)
		}
		defer leave()

		whole := io.MultiReader(bytes.NewReader(body), resp.Body)
		body, err = io.ReadAll(io.LimitReader(whole, did.MaxDocumentSize+1))
	}

	// A host may answer our hanging up by ending its body, which then looks whole.
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return fetched{}, fail(ErrUnreachable, err)
	}
	if len(body) > did.MaxDocumentSize {
		return fetched{}, fail(ErrTooLarge, nil)
	}

	doc, err := did.ParseDocument(body)
	switch {
	case errors.Is(err, did.ErrMalformed):
		return fetched{}, fail(ErrMalformed, err)
	case err != nil:
		return fetched{}, fail(ErrProof, err)
	case doc.ID() != id:
		return fetched{}, fail(ErrWrongID, fmt.Errorf("its id is %s", doc.ID()))
	}

	return fetched{doc, len(body), resp.Header}, nil
}

// get opens a connection that lasts until ctx ends.
func (r *Resolver) get(ctx context.Context, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json, application/did+json, */*;q=0.1")
	req.Header.Set("User-Agent", "didwba")
	return r.transport.RoundTrip(req)
}

func connectionFault(err error) error {
	var certificate *tls.CertificateVerificationError
	var record tls.RecordHeaderError
	var op *net.OpError
	switch {
	case errors.Is(err, guard.ErrBlocked):
		return ErrBlocked
	case errors.As(err, &certificate), errors.As(err, &record),
		errors.As(err, &op) && op.Op == "remote error": // how crypto/tls reports an alert
		return ErrTLS
	}
	return ErrUnreachable
}

func statusFault(resp *http.Response) (kind, cause error) {
	status := resp.StatusCode
	cause = fmt.Errorf("HTTP %d", status)
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return ErrNotFound, cause
	case status >= 300 && status < 400:
		return ErrRedirect, fmt.Errorf("HTTP %d to %.200q", status, resp.Header.Get("Location"))
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return ErrUnreachable, cause
	}
	return ErrStatus, cause
}
