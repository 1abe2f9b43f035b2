package resolver

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/guard"
)

const (
	fetchTimeout = 10 * time.Second

	// smallDocumentSize is far more than the few KiB of a real document. Only a few larger documents are
	// read at a time, so that hundreds of fetches cannot each hold and parse a MiB.
	smallDocumentSize = 32 << 10
)

// A fetchedDocument has passed its own checks, but has not yet been compared with its DID's history.
type fetchedDocument struct {
	doc    *did.Document
	size   int
	header http.Header
}

// fetchDocument gets and checks id's document.
func (r *Resolver) fetchDocument(ctx context.Context, id did.DID, attempt attempt) (fetchedDocument, *Error) {
	address := id.URL()

	response, err := r.get(ctx, address)
	if err != nil {
		return fetchedDocument{}, connectionError(address, err)
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return fetchedDocument{}, statusError(address, response)
	}
	if response.ContentLength > did.MaxDocumentSize {
		return fetchedDocument{}, newError(address, ErrTooLarge, nil)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, smallDocumentSize))
	if err != nil {
		return fetchedDocument{}, newError(address, ErrUnreachable, preferContextError(ctx, err))
	}

	// A large document waits for a place among the large reads, and keeps it until it has been parsed.
	if len(body) == smallDocumentSize {
		leave, err := attempt.enterLargeRead(ctx)
		if err != nil {
			return fetchedDocument{}, newError(address, ErrBusy, err)
		}
		defer leave()

		whole := io.MultiReader(bytes.NewReader(body), response.Body)

		body, err = io.ReadAll(io.LimitReader(whole, did.MaxDocumentSize+1))
		if err != nil {
			return fetchedDocument{}, newError(address, ErrUnreachable, preferContextError(ctx, err))
		}
	}

	// A timeout closes the connection, and the host may then end a partial body as if it were whole.
	if err := ctx.Err(); err != nil {
		return fetchedDocument{}, newError(address, ErrUnreachable, err)
	}

	doc, failure := parseDocument(id, body)
	if failure != nil {
		return fetchedDocument{}, failure
	}

	return fetchedDocument{doc: doc, size: len(body), header: response.Header}, nil
}

// parseDocument checks that body is a valid document, and that it is id's.
func parseDocument(id did.DID, body []byte) (*did.Document, *Error) {
	if len(body) > did.MaxDocumentSize {
		return nil, newError(id.URL(), ErrTooLarge, nil)
	}

	doc, err := did.ParseDocument(body)
	if errors.Is(err, did.ErrMalformed) {
		return nil, newError(id.URL(), ErrMalformed, err)
	}
	if err != nil {
		return nil, newError(id.URL(), ErrProof, err)
	}

	if doc.ID() != id {
		return nil, newError(id.URL(), ErrWrongID, fmt.Errorf("its id is %s", doc.ID()))
	}

	return doc, nil
}

// get sends one GET, on a connection that lasts until ctx ends.
func (r *Resolver) get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}

	request.Header.Set("Accept", "application/json, application/did+json, */*;q=0.1")
	request.Header.Set("User-Agent", "didwba")

	return crossorigin.FollowNone(r.transport, request)
}

// connectionError classifies the error of a request that got no response.
func connectionError(address string, err error) *Error {
	switch {
	case errors.Is(err, guard.ErrBlocked):
		return newError(address, ErrBlocked, err)
	case isTLSError(err):
		return newError(address, ErrTLS, err)
	default:
		return newError(address, ErrUnreachable, err)
	}
}

func isTLSError(err error) bool {
	var badCertificate *tls.CertificateVerificationError
	var notTLS tls.RecordHeaderError
	if errors.As(err, &badCertificate) || errors.As(err, &notTLS) {
		return true
	}

	// This is how crypto/tls reports an alert from the other side.
	operation, ok := errors.AsType[*net.OpError](err)

	return ok && operation.Op == "remote error"
}

// statusError classifies a response whose status is not 200.
func statusError(address string, response *http.Response) *Error {
	status := response.StatusCode
	cause := fmt.Errorf("HTTP %d", status)

	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		return newError(address, ErrNotFound, cause)
	case status >= 300 && status < 400:
		location := crossorigin.Location(status, response.Header)
		return newError(address, ErrRedirect, fmt.Errorf("HTTP %d to %.200q", status, location))
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return newError(address, ErrUnreachable, cause)
	default:
		return newError(address, ErrStatus, cause)
	}
}
