package a2a

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/protocol/a2a"
)

var errNoCard = errors.New("it is not an A2A agent card")

// cardHeader asks for the card of version 1.0, since some servers have one card for each version.
func cardHeader() http.Header {
	header := http.Header{}
	header.Set(a2a.VersionHeader, a2a.Version1)
	return header
}

// FetchCard reads the card at a URL, or at [a2a.CardPath] if the URL has no path. It does not check
// the card's signatures: see [VerifyCard].
//
// FetchCard goes wherever httpClient does. For an address that came from a stranger, discover the agent
// with a [client.Client], which guards private addresses, and then call [ClientOf].
func FetchCard(ctx context.Context, httpClient *http.Client, address string) (*a2a.Card, error) {
	// The version is no secret, so it may follow a redirect to another origin.
	ctx = crossorigin.WithPublicHeader(ctx, cardHeader())

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}

	req.Header = cardHeader()
	if req.URL.RequestURI() == "/" {
		req.URL.Path = a2a.CardPath
	}

	resp, err := crossorigin.Enforce(httpClient).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	if resp.StatusCode != http.StatusOK {
		return nil, client.ErrorOf(resp)
	}

	text, err := textfile.ReadFrom(resp.Body, "the card", document.MaxSize)
	if err != nil {
		return nil, err
	}

	return parseCard(text, resp.Request.URL)
}

// parseCard reads JSON or YAML that is expected to be a card.
func parseCard(text []byte, base *url.URL) (*a2a.Card, error) {
	raw, err := document.ToJSON(text)
	if err != nil {
		return nil, errors.Join(errNoCard, err)
	}
	if !a2a.MayBeCard(raw) {
		return nil, errNoCard
	}

	return a2a.ReadCard(raw, base), nil
}
