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
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// ErrHash means that the site gave no hash for some content, or that the content does not match it.
var ErrHash = errors.New("the content failed its hash check")

// Media returns the description of the image, chart or scene with the given id.
func (s *Site) Media(ctx context.Context, id string) (*nativeprotocol.Media, error) {
	endpoint, err := s.siblingEndpoint("media", id)
	if err != nil {
		return nil, err
	}

	var media nativeprotocol.Media
	media.Raw, err = s.fetchJSON(ctx, request{url: endpoint}, &media)
	if err != nil {
		return nil, err
	}
	media.ID = id

	return &media, nil
}

// Content returns an image, or one region of it. A region is a name or "x,y,w,h"; "" means the original.
// The original must match the hash in its description, and a region must match its Content-Digest.
func (s *Site) Content(ctx context.Context, media *nativeprotocol.Media, region string) (*client.File, error) {
	if media.Source == nil {
		return nil, fmt.Errorf("%w: %.100q is no image; ask for its data", client.ErrArguments, media.ID)
	}

	address, err := s.contentURL(media, region)
	if err != nil {
		return nil, err
	}

	// A Content-Digest covers the bytes as sent, so net/http must not ask for gzip and then decompress them.
	accept := http.Header{"Accept": {"*/*"}, "Accept-Encoding": {"identity"}}
	content, header, err := s.fetch(ctx, request{url: address, header: accept})
	if err != nil {
		return nil, err
	}

	describedHash := ""
	if region == "" {
		describedHash = media.Source.SHA256
	}
	if err := checkContent(content, describedHash, header); err != nil {
		return nil, err
	}

	return &client.File{Name: media.ID, MediaType: mediaTypeOf(header), Content: content}, nil
}

// checkContent checks content against the hash from its description and against its Content-Digest.
// One of the two may be absent, but not both.
func checkContent(content []byte, describedHash string, header http.Header) error {
	if describedHash != "" {
		sum := sha256.Sum256(content)
		if !strings.EqualFold(describedHash, hex.EncodeToString(sum[:])) {
			return fmt.Errorf("%w: its SHA-256 is %x, and its description says %.64q", ErrHash, sum, describedHash)
		}

		if header.Get(wire.HeaderContentDigest) == "" {
			return nil
		}
	}

	if err := wire.CheckDigest(header, content); err != nil {
		return fmt.Errorf("%w: %w", ErrHash, err)
	}

	return nil
}

// contentURL returns the URL of an image or of a region of it.
func (s *Site) contentURL(media *nativeprotocol.Media, region string) (*url.URL, error) {
	for _, named := range media.Regions {
		if region == "" || named.ID != region {
			continue
		}

		if address, sameOrigin := s.resolve(named.URL); sameOrigin {
			return address, nil
		}
	}

	original, err := s.mediaURL(media, media.Source.URL, "content")
	if err != nil {
		return nil, err
	}

	// Coordinates may have been copied from a selector, which reads "xywh=pixel:x,y,w,h".
	if strings.Count(region, ",") == 3 {
		region = strings.ReplaceAll(region, " ", "")
		region = strings.TrimPrefix(region, "xywh=")
		region = strings.TrimPrefix(region, "pixel:")
	}

	return withParameter(original, "region", region), nil
}

// mediaURL resolves a link in a media description. If the link is absent or leaves the origin, the result is
// the protocol's usual place, media/ID/usualName.
func (s *Site) mediaURL(media *nativeprotocol.Media, link, usualName string) (*url.URL, error) {
	if address, sameOrigin := s.resolve(link); sameOrigin {
		return address, nil
	}

	return s.siblingEndpoint("media", media.ID, usualName)
}

// Data returns the numbers behind a chart, or the graph of a scene.
func (s *Site) Data(ctx context.Context, media *nativeprotocol.Media) (json.RawMessage, error) {
	address, err := s.mediaURL(media, media.DataURL, "data")
	if err != nil {
		return nil, err
	}

	var anyObject struct{}

	return s.fetchJSON(ctx, request{url: address}, &anyObject)
}
