package mcpserver

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/testenv"
)

func TestAnswersAreBounded(t *testing.T) {
	s := &server{Server: mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)}
	addTool(s, &mcp.Tool{Name: "large"}, func(context.Context, *mcp.CallToolRequest, struct{}) (any, []client.File, error) {
		return strings.Repeat("a", 256<<10), []client.File{{MediaType: "image/png", Content: make([]byte, 5<<20+1)}}, nil
	})
	near, far := mcp.NewInMemoryTransports()
	testenv.Must(s.Connect(t.Context(), far, nil))
	session := testenv.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))
	defer session.Close()

	content := testenv.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "large"})).Content
	if text := content[0].(*mcp.TextContent).Text; len(content) != 1 || len(text) > 256<<10 || !strings.Contains(text, `"truncated":true`) {
		t.Errorf("%d parts, and %d bytes of text: %.300s", len(content), len(text), text)
	}
}
