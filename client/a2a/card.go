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

// cardHeader asks for the card of 1.0, where a server has one for each version.
func cardHeader() http.Header {
	h := http.Header{}
	h.Set(a2a.VersionHeader, a2a.V1.Version())
	return h
}

// FetchCard reads the card at a URL, or below /.well-known if the URL has no path.
// It does not check signatures: see [VerifyCard].
func FetchCard(ctx context.Context, hc *http.Client, address string) (*Card, error) {
	req, err := http.NewRequestWithContext(crossorigin.WithPublicHeader(ctx, cardHeader()), http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}

	req.Header = cardHeader()
	if req.URL.RequestURI() == "/" {
		req.URL.Path = a2a.CardPath
	}

	resp, err := crossorigin.Enforce(hc).Do(req)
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

func parseCard(text []byte, from *url.URL) (*Card, error) {
	raw, err := document.ToJSON(text)
	if err != nil || !a2a.IsCard(raw, true) {
		return nil, errors.Join(errNoCard, err)
	}
	return a2a.ReadCard(raw, from), nil
}
