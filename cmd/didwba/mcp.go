package main

import (
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/mcpserver"
)

func mcpCommand(u *ui) *cli.Command {
	return &cli.Command{
		Name:  "mcp",
		Usage: "let a language model discover and call sites, as an MCP server on stdio",
		Description: "It only reads, unless you allow more here. With DIDWBA_SOCK set to a grant's\n" +
			"socket, it signs only what that grant allows.\n\n" +
			"Example: DIDWBA_SOCK=/tmp/agent/didwba.sock didwba mcp",
		Flags: append(browseFlags(),
			switchFlag("allow-writes", "run actions that write, whose effect is unknown, or that go to another origin"),
			switchFlag("host-confirms", "also run those that need a person's approval, since the MCP host asks one before each call")),
		Action: u.serveMCP,
	}
}

func (u *ui) serveMCP(c *cli.Context) error {
	if err := checkCompanions(c, [2]string{"host-confirms", "allow-writes"}); err != nil {
		return err
	}
	browsing, err := u.browsing(c)
	if err != nil {
		return err
	}
	server := mcpserver.New(mcpserver.Config{
		Browsing: browsing, Version: currentBuild().String(),
		AllowWrites: c.Bool("allow-writes"), HostConfirms: c.Bool("host-confirms"),
	})
	if err := server.Run(c.Context, &mcp.IOTransport{Reader: io.NopCloser(u.stdin), Writer: os.Stdout}); c.Err() == nil {
		return err
	}
	return nil
}
