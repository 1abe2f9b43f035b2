package resolver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/textfile"
)

const (
	maxRecordSize = smallDocument
	// maxMoves is how many permanent redirects may lead to a handle's record.
	maxMoves = 3
)

// getJSON fetches a handle's record or a confirmation, and decodes it into value. Only a record may have
// moved, or have been revoked.
func (r *Resolver) getJSON(ctx context.Context, address string, isRecord bool, value any) error {
	location, err := url.Parse(address)
	if err != nil {
		return newError(address, ErrUnreachable, err)
	}

	var body []byte
	fetch := func(ctx context.Context, _ attempt) (failure *Error) {
		body, failure = r.getSmall(ctx, location, isRecord)
		return failure
	}

	failure := r.runInPool(ctx, r.newDIDs, strings.ToLower(location.Host), address, fetch)
	if failure != nil {
		return failure
	}

	text, err := textfile.ReadFrom(bytes.NewReader(body), "it", maxRecordSize)
	if err != nil {
		return newError(address, ErrRecord, err)
	}
	if err := json.Unmarshal(text, value); err != nil {
		return newError(address, ErrRecord, err)
	}

	return nil
}

// getSmall returns the body at location, up to one byte more than a record may have.
func (r *Resolver) getSmall(ctx context.Context, location *url.URL, isRecord bool) ([]byte, *Error) {
	address := location.String()

	moves := 0
	if isRecord {
		moves = maxMoves
	}

	response, err := r.getMoved(ctx, location, moves)
	if err != nil {
		return nil, connectionError(address, err)
	}
	defer response.Body.Close()

	if isRecord && response.StatusCode == http.StatusGone {
		return nil, newError(address, ErrRevoked, errors.New("HTTP 410"))
	}
	if response.StatusCode != http.StatusOK {
		return nil, statusError(address, response)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, maxRecordSize+1))
	if err := preferContextError(ctx, err); err != nil {
		return nil, newError(address, ErrUnreachable, err)
	}

	return body, nil
}

// getMoved gets location, through at most the given number of permanent redirects. The handle protocol
// lets a record move to any https URL. No request here has a credential, and each address is guarded.
func (r *Resolver) getMoved(ctx context.Context, location *url.URL, moves int) (*http.Response, error) {
	for {
		response, err := r.get(ctx, location.String())
		if err != nil {
			return nil, err
		}

		next := movedTo(response, location)
		if next == nil || moves == 0 {
			return response, nil
		}
		response.Body.Close()

		location = next
		moves--
	}
}

// movedTo returns where a permanent redirect from location leads. It returns nil for any other response,
// and for a target that may not be fetched.
func movedTo(response *http.Response, location *url.URL) *url.URL {
	status := response.StatusCode
	permanent := status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect

	target := crossorigin.Location(status, response.Header)
	if !permanent || target == "" {
		return nil
	}

	next, err := location.Parse(target)
	if err != nil || !fetchable(next) {
		return nil
	}

	return next
}

// fetchable reports whether a URL is https, with a host and without a user name.
func fetchable(address *url.URL) bool {
	return address.Scheme == "https" && address.Hostname() != "" && address.User == nil
}
