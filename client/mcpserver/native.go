package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/document"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

type nativeInput struct {
	Target string `json:"target" jsonschema:"a site for which discover shows the protocol agent-native"`
}

type queryInput struct {
	nativeInput
	Operation string `json:"operation,omitempty" jsonschema:"the default is products.search"`

	Filter map[string]any `json:"filter,omitempty" jsonschema:"for products.search: text, colour, max_price_minor, in_stock"`

	Limit int `json:"limit,omitempty" jsonschema:"from 1 to 100"`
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

// addNativeTools adds the reads of Agent Native Web. Its writes go through the tool call.
func (s *server) addNativeTools() {
	addTool(s, &mcp.Tool{
		Name:        "site_query",
		Description: "Search an agent-native site.",
	}, s.query)

	addTool(s, &mcp.Tool{
		Name:        "site_state",
		Description: "Read an agent-native site's current state, such as the cart.",
	}, s.state)

	addTool(s, &mcp.Tool{
		Name: "site_media",
		Description: "Look at an agent-native site's image, with its hash checked, " +
			"or read the data behind a chart or a scene.",
	}, s.media)

	addTool(s, &mcp.Tool{
		Name:        "site_receipt",
		Description: "Read the receipt of a write to an agent-native site.",
	}, s.receipt)
}

func (s *server) openNativeSite(ctx context.Context, input nativeInput) (*native.Site, error) {
	target, err := client.ParseTarget(input.Target)
	if err != nil {
		return nil, err
	}

	site, err := native.OpenWith(ctx, s.client, s.client.HTTPClient(target), target)
	if err != nil {
		return nil, explainBlocked(err)
	}

	return site, nil
}

func (s *server) query(ctx context.Context, req *mcp.CallToolRequest, input queryInput) (output, error) {
	site, err := s.openNativeSite(ctx, input.nativeInput)
	if err != nil {
		return output{}, err
	}

	// The filter comes from the raw message, where a long number still has all its digits.
	raw := document.Lenient[struct{ Filter client.Arguments }](req.Params.Arguments)

	query := nativeprotocol.Query{Operation: input.Operation, Filter: raw.Filter, Limit: input.Limit}
	matches, err := site.Query(ctx, query)
	if err != nil {
		return output{}, err
	}

	return output{data: matches.Raw}, nil
}

func (s *server) state(ctx context.Context, _ *mcp.CallToolRequest, input stateInput) (output, error) {
	site, err := s.openNativeSite(ctx, input.nativeInput)
	if err != nil {
		return output{}, err
	}

	state, err := site.State(ctx, input.Scope)
	if err != nil {
		return output{}, err
	}

	return output{data: state}, nil
}

// A describedMedia is the site's description of a medium, with the data of a chart or a scene.
type describedMedia struct {
	Description json.RawMessage `json:"description"`
	Data        json.RawMessage `json:"data,omitempty"`
}

// media returns the description also when the content cannot be had.
func (s *server) media(ctx context.Context, _ *mcp.CallToolRequest, input mediaInput) (output, error) {
	site, err := s.openNativeSite(ctx, input.nativeInput)
	if err != nil {
		return output{}, err
	}

	media, err := site.Media(ctx, input.ID)
	if err != nil {
		return output{}, err
	}
	described := describedMedia{Description: media.Raw}

	hasOnlyData := media.Source == nil
	if hasOnlyData {
		described.Data, err = site.Data(ctx, media)
		return output{data: described}, err
	}

	file, err := site.Content(ctx, media, input.Region)
	if err != nil {
		return output{data: described}, err
	}

	if !canShow(*file) {
		return output{data: described}, fmt.Errorf(
			"it is %d bytes of %.60q, and only PNG, JPEG, GIF and WebP up to %d MiB can be shown; "+
				"a region may be smaller", len(file.Content), file.MediaType, maxImage>>20)
	}

	return output{data: described, files: []client.File{*file}}, nil
}

func (s *server) receipt(ctx context.Context, _ *mcp.CallToolRequest, input receiptInput) (output, error) {
	site, err := s.openNativeSite(ctx, input.nativeInput)
	if err != nil {
		return output{}, err
	}

	receipt, err := site.Receipt(ctx, input.ID)
	if err != nil {
		return output{}, err
	}

	return output{data: receipt.Raw}, nil
}
