package mcpserver

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/testvectors/shop"
)

func TestNativeTools(t *testing.T) {
	t.Parallel()
	cert := testenv.Must(loopback.NewCertificate())
	site := shop.Start(t, cert, nil)

	var credentials client.Credentials
	testenv.Check(credentials.Add(site.URL, shop.Token))
	start := func(c Config, private ...string) *mcp.ClientSession {
		c.Client = client.Config{
			RootCAs:      cert.Pool(),
			AllowPrivate: private,
			Credentials:  credentials,
			Protocols:    []client.Protocol{native.Protocol{}},
		}
		near, far := mcp.NewInMemoryTransports()
		testenv.Must(testenv.Must(New(c)).Connect(t.Context(), far, nil))
		session := testenv.Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil))
		t.Cleanup(func() { session.Close() })
		return session
	}
	use := func(session *mcp.ClientSession, tool, arguments string, fails bool, want string) []mcp.Content {
		t.Helper()
		result := testenv.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(`{"target": "` + site.URL + `", ` + arguments + `}`)}))
		if text := result.Content[0].(*mcp.TextContent).Text; result.IsError != fails || !strings.Contains(text, want) || !strings.Contains(text, notice) {
			t.Errorf("%s %s: got %s, want %s in it", tool, arguments, text, want)
		}
		return result.Content[1:]
	}
	reader, writer := start(Config{}, "localhost"), start(Config{AllowWrites: true}, "localhost")

	use(start(Config{}), "site_state", `"scope": "cart"`, true, "not public")
	use(reader, "site_query", `"filter": {"max_price_minor": 2500}`, false, "product:kettle")
	use(reader, "site_media", `"id": "media:sales"`, false, `"data":[3,5]`)
	if images := use(reader, "site_media", `"id": "media:kettle/front", "region": "lid"`, false, "sha256"); len(images) != 1 || !bytes.Equal(images[0].(*mcp.ImageContent).Data, shop.Picture(4, 2)) {
		t.Errorf("the region came as %v", images)
	}
	site.Fail(shop.WrongImage, 1)
	if images := use(reader, "site_media", `"id": "media:kettle/front"`, true, "hash check"); len(images) > 0 {
		t.Error("a wrong image was shown")
	}

	use(reader, "call", `"action": "cart.add", "arguments": {"quantity": 2}`, true, "kettles added: 2")
	use(reader, "call", `"action": "cart.add", "resume": "preview:1"`, true, "--allow-writes")
	use(writer, "call", `"action": "cart.add", "resume": "preview:1"`, false, "receipt:preview:1")
	use(reader, "site_state", `"scope": "cart"`, false, `{"kettles":2}`)
	use(writer, "call", `"action": "checkout.place", "arguments": {"address": "Quay"}`, true, "charged 5000")
	use(writer, "call", `"action": "checkout.place", "resume": "preview:2"`, true, "--host-confirms")
	use(writer, "call", `"action": "cart.add", "resume": "preview:2"`, true, "CONFIRMATION_REQUIRED")
	if site.Orders() != 0 {
		t.Error("a purchase was made with no person's approval")
	}
	use(start(Config{AllowWrites: true, HostConfirms: true}, "localhost"), "call", `"action": "checkout.place", "arguments": {"address": "Quay"}`, false, "receipt:preview:3")
	use(reader, "site_receipt", `"id": "receipt:preview:3"`, false, "charged 5000")
}
