package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/guard"
)

type nativeInput struct {
	Target string `json:"target" jsonschema:"a site for which discover shows the protocol agent-native"`
}

type queryInput struct {
	nativeInput
	Operation string         `json:"operation,omitempty" jsonschema:"the default is products.search"`
	Filter    map[string]any `json:"filter,omitempty" jsonschema:"for products.search: text, colour, max_price_minor, in_stock"`
	Limit     int            `json:"limit,omitempty" jsonschema:"from 1 to 100"`
}

type stateInput struct {
	nativeInput
	Scope string `json:"scope,omitempty" jsonschema:"one part of the state, such as catalog, cart or orders"`
}

type mediaInput struct {
	nativeInput
	ID     string `json:"id" jsonschema:"the media's id, as a query or the state gives it"`
	Region string `json:"region,omitempty" jsonschema:"only this part of an image: a region's id, or x,y,w,h"`
}

type receiptInput struct {
	nativeInput
	ID string `json:"id" jsonschema:"the receipt_id that call returned"`
}

// addNativeTools adds the reads of Agent Native Web. Its writes go through call.
func (s *server) addNativeTools() {
	addTool(s, &mcp.Tool{Name: "site_query", Description: "Search an agent-native site."}, s.query)
	addTool(s, &mcp.Tool{Name: "site_state", Description: "Read an agent-native site's current state, such as the cart."}, s.state)
	addTool(s, &mcp.Tool{Name: "site_media", Description: "Look at an agent-native site's image, with its hash checked, or read the data behind a chart or a scene."}, s.media)
	addTool(s, &mcp.Tool{Name: "site_receipt", Description: "Read the receipt of a write to an agent-native site."}, s.receipt)
}

func (s *server) nativeSite(ctx context.Context, in nativeInput) (*native.Site, error) {
	target, err := client.ParseTarget(in.Target)
	if err != nil {
		return nil, err
	}
	b, err := s.browser(target.Origin())
	if err != nil {
		return nil, err
	}
	site, err := native.OpenWith(ctx, b.Client, b.Calls, target)
	if errors.Is(err, guard.ErrBlocked) {
		err = errors.New("that address is not public; the owner can allow its host with --allow-private")
	}
	return site, err
}

func (s *server) query(ctx context.Context, req *mcp.CallToolRequest, in queryInput) (any, []client.File, error) {
	site, err := s.nativeSite(ctx, in.nativeInput)
	if err != nil {
		return nil, nil, err
	}
	filter := document.Lenient[struct{ Filter client.Arguments }](req.Params.Arguments).Filter
	matches, err := site.Query(ctx, native.Query{Operation: in.Operation, Filter: filter, Limit: in.Limit})
	if err != nil {
		return nil, nil, err
	}
	return matches.Raw, nil, nil
}

func (s *server) state(ctx context.Context, _ *mcp.CallToolRequest, in stateInput) (any, []client.File, error) {
	site, err := s.nativeSite(ctx, in.nativeInput)
	if err != nil {
		return nil, nil, err
	}
	state, err := site.State(ctx, in.Scope)
	if err != nil {
		return nil, nil, err
	}
	return state, nil, nil
}

func (s *server) media(ctx context.Context, _ *mcp.CallToolRequest, in mediaInput) (any, []client.File, error) {
	site, err := s.nativeSite(ctx, in.nativeInput)
	if err != nil {
		return nil, nil, err
	}
	media, err := site.Media(ctx, in.ID)
	if err != nil {
		return nil, nil, err
	}
	read := struct {
		Description json.RawMessage `json:"description"`
		Data        json.RawMessage `json:"data,omitempty"`
	}{Description: media.Raw}
	if media.Source == nil {
		read.Data, err = site.Data(ctx, media)
		return read, nil, err
	}
	file, err := site.Content(ctx, media, in.Region)
	if err != nil {
		return read, nil, err
	}
	if contentOf(*file) == nil {
		return read, nil, fmt.Errorf("it is %d bytes of %.60q, and only PNG, JPEG, GIF and WebP up to %d MiB can be shown; a region may be smaller", len(file.Content), file.MediaType, maxImage>>20)
	}
	return read, []client.File{*file}, nil
}

func (s *server) receipt(ctx context.Context, _ *mcp.CallToolRequest, in receiptInput) (any, []client.File, error) {
	site, err := s.nativeSite(ctx, in.nativeInput)
	if err != nil {
		return nil, nil, err
	}
	receipt, err := site.Receipt(ctx, in.ID)
	if err != nil {
		return nil, nil, err
	}
	return receipt.Raw, nil, nil
}
