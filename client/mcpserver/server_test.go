package mcpserver

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/testenv"
)

func TestAnswersAreBounded(t *testing.T) {
	s := &server{mcp: mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)}
	addTool(s, &mcp.Tool{Name: "large"}, func(context.Context, *mcp.CallToolRequest, struct{}) (output, error) {
		image := client.File{MediaType: "image/png", Content: make([]byte, 5<<20+1)}

		return output{data: strings.Repeat("a", 256<<10), files: []client.File{image}}, nil
	})
	near, far := mcp.NewInMemoryTransports()
	testenv.Must(s.mcp.Connect(t.Context(), far, nil))
	session := testenv.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))
	defer session.Close()

	content := testenv.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "large"})).Content
	if text := content[0].(*mcp.TextContent).Text; len(content) != 1 || len(text) > 256<<10 || !strings.Contains(text, `"truncated":true`) {
		t.Errorf("%d parts, and %d bytes of text: %.300s", len(content), len(text), text)
	}
}

func TestConfigThatLiftsTheGuardIsRefused(t *testing.T) {
	for name, config := range map[string]client.Config{
		"HTTP":          {HTTP: &http.Client{}},
		"TrustedTarget": {TrustedTarget: testenv.Must(client.ParseTarget("site.test"))},
	} {
		if _, err := New(Config{Client: config}); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestNothingIsSignedUnlessTheOwnerAllowsIt(t *testing.T) {
	ctx, note := withUnsignedNote(t.Context())

	allowed, err := Config{}.maySign(ctx, "https://site.test/x")
	if allowed || err != nil || !strings.Contains(note.text(), "https://site.test") {
		t.Errorf("got %v, %v, and the note %q", allowed, err, note.text())
	}
}
