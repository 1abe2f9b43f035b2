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
	// maxHandleAnswerSize bounds a handle's record, and a confirmation.
	maxHandleAnswerSize = smallDocumentSize
	// maxRecordRedirects is how many permanent redirects may lead to a handle's record.
	maxRecordRedirects = 3
)

// A handleAnswerKind says what a handle's domain is asked for.
type handleAnswerKind int

const (
	// A record may have moved (HTTP 301 or 308), or have been revoked (HTTP 410).
	recordAnswer handleAnswerKind = iota
	// A confirmation must be at the very address that the document names.
	confirmationAnswer
)

// fetchHandleJSON fetches a handle's record or a confirmation, and decodes it into value.
func (r *Resolver) fetchHandleJSON(ctx context.Context, address string, kind handleAnswerKind, value any) error {
	location, err := url.Parse(address)
	if err != nil {
		return newError(address, ErrUnreachable, err)
	}

	var body []byte
	fetch := func(ctx context.Context, _ attempt) (failure *Error) {
		body, failure = r.fetchHandleBody(ctx, location, kind)
		return failure
	}

	failure := r.runInPool(ctx, r.newDIDs, strings.ToLower(location.Host), address, fetch)
	if failure != nil {
		return failure
	}

	// This drops a byte order mark, and refuses a body that is too large or is not UTF-8.
	text, err := textfile.ReadFrom(bytes.NewReader(body), "it", maxHandleAnswerSize)
	if err != nil {
		return newError(address, ErrRecord, err)
	}

	if err := json.Unmarshal(text, value); err != nil {
		return newError(address, ErrRecord, err)
	}

	return nil
}

// fetchHandleBody returns the body at location. It reads one byte past the limit, so that its caller can
// tell that a body is too large.
func (r *Resolver) fetchHandleBody(ctx context.Context, location *url.URL, kind handleAnswerKind) ([]byte, *Error) {
	address := location.String()

	maxRedirects := 0
	if kind == recordAnswer {
		maxRedirects = maxRecordRedirects
	}

	response, err := r.getWithRedirects(ctx, location, maxRedirects)
	if err != nil {
		return nil, connectionError(address, err)
	}
	defer response.Body.Close()

	if kind == recordAnswer && response.StatusCode == http.StatusGone {
		return nil, newError(address, ErrRevoked, errors.New("HTTP 410"))
	}
	if response.StatusCode != http.StatusOK {
		return nil, statusError(address, response)
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, maxHandleAnswerSize+1))
	if err != nil {
		return nil, newError(address, ErrUnreachable, preferContextError(ctx, err))
	}

	// A timeout closes the connection, and the host may then end a partial body as if it were whole.
	if err := ctx.Err(); err != nil {
		return nil, newError(address, ErrUnreachable, err)
	}

	return body, nil
}

// getWithRedirects gets location, through at most maxRedirects permanent redirects. The handle protocol
// lets a record move to any https URL. No request here has a credential, and each address is guarded.
func (r *Resolver) getWithRedirects(ctx context.Context, location *url.URL, maxRedirects int) (*http.Response, error) {
	for followed := 0; ; followed++ {
		response, err := r.get(ctx, location.String())
		if err != nil {
			return nil, err
		}

		next := movedTo(response, location)
		if next == nil || followed == maxRedirects {
			return response, nil
		}

		response.Body.Close()
		location = next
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
