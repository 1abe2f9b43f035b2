package mcpserver_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client/mcpserver"
)

// Offer the tools to a host. A real program passes &mcp.StdioTransport{} to server.Run.
func Example() {
	ctx := context.Background()

	server, err := mcpserver.New(mcpserver.Config{})
	if err != nil {
		log.Panic(err)
	}

	serverEnd, hostEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		log.Panic(err)
	}

	host, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(ctx, hostEnd, nil)
	if err != nil {
		log.Panic(err)
	}
	defer host.Close()

	for tool, err := range host.Tools(ctx, nil) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(tool.Name)
	}
	// Output:
	// call
	// describe
	// discover
	// fetch
	// site_media
	// site_query
	// site_receipt
	// site_state
}
