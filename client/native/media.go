package native

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
)

// ErrHash means that content has no hash, or another one than the site gave.
var ErrHash = errors.New("the content failed its hash check")

// Media describes an image, a chart or a scene.
type Media struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// An image has a Source, and a chart or a scene has a DataURL.
	Source  *Source         `json:"source,omitempty"`
	DataURL string          `json:"data_url,omitempty"`
	Regions []Region        `json:"regions,omitempty"`
	Raw     json.RawMessage `json:"-"`
}

// A Source is the original of an image.
type Source struct {
	URL    string `json:"url"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	SHA256 string `json:"sha256"`
}

// A Region is a named part of an image.
type Region struct {
	ID  string `json:"id"`
	URL string `json:"content_url"`
}

// Media returns the description with an id.
func (s *Site) Media(ctx context.Context, id string) (*Media, error) {
	u, err := s.sibling("media", id)
	if err != nil {
		return nil, err
	}
	var m Media
	if m.Raw, err = s.decode(ctx, request{url: u}, &m); err != nil {
		return nil, err
	}
	m.ID = id
	return &m, nil
}

// Content returns an image, or the region with a name or at "x,y,w,h". The original
// must match [Source.SHA256], and a region its Content-Digest.
func (s *Site) Content(ctx context.Context, m *Media, region string) (*client.File, error) {
	if m.Source == nil {
		return nil, fmt.Errorf("%w: %.100q is no image; ask for its data", client.ErrArguments, m.ID)
	}
	u, err := s.contentURL(m, region)
	if err != nil {
		return nil, err
	}
	// A Content-Digest is of the bytes on the wire, which net/http would unzip unseen.
	content, header, err := s.bytes(ctx, request{url: u, header: http.Header{"Accept": {"*/*"}, "Accept-Encoding": {"identity"}}})
	if err != nil {
		return nil, err
	}
	described := region == "" && m.Source.SHA256 != ""
	if sum := sha256.Sum256(content); described && !strings.EqualFold(m.Source.SHA256, hex.EncodeToString(sum[:])) {
		return nil, fmt.Errorf("%w: its SHA-256 is %x, and its description says %.64q", ErrHash, sum, m.Source.SHA256)
	}
	if !described || header.Get(wire.HeaderContentDigest) != "" {
		if err := wire.CheckDigest(header, content); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrHash, err)
		}
	}
	return &client.File{Name: m.ID, MediaType: mediaTypeOf(header), Content: content}, nil
}

func (s *Site) contentURL(m *Media, region string) (*url.URL, error) {
	for _, r := range m.Regions {
		if u, own := s.resolve(r.URL); own && region != "" && r.ID == region {
			return u, nil
		}
	}
	u, err := s.mediaURL(m, m.Source.URL, "content")
	if err != nil {
		return nil, err
	}
	if strings.Count(region, ",") == 3 { // perhaps copied from a selector
		region = strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(region, " ", ""), "xywh="), "pixel:")
	}
	return with(u, "region", region), nil
}

// mediaURL takes the contract's usual place for a link that would leave the origin.
func (s *Site) mediaURL(m *Media, link, usual string) (*url.URL, error) {
	if u, own := s.resolve(link); own {
		return u, nil
	}
	return s.sibling("media", m.ID, usual)
}

// Data returns the numbers behind a chart, or the graph of a scene.
func (s *Site) Data(ctx context.Context, m *Media) (json.RawMessage, error) {
	u, err := s.mediaURL(m, m.DataURL, "data")
	if err != nil {
		return nil, err
	}
	return s.decode(ctx, request{url: u}, &struct{}{})
}
