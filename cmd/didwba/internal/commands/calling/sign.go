package calling

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

func signCommand(g *group) *cli.Command {
	var options curl.Options

	return &cli.Command{
		Name:      "sign",
		Usage:     "print the headers that authenticate one request",
		ArgsUsage: "URL",
		Description: "They are good for one use within five minutes. Send the same method, URL and body.\n\n" +
			"Example: didwba sign -d a=1 https://api.example.com/x | curl -H @- -d a=1 https://api.example.com/x",
		Flags: append(options.Flags(),
			&cli.StringFlag{Name: "auth", Value: "signature", Usage: "the `KIND` of header: signature or legacy"},
			&cli.StringFlag{Name: "nonce", Usage: "sign the `NONCE` of a server's challenge"},
			cmdline.IdentityFlag(),
			cmdline.JSONFlag(),
		),
		Action: func(c *cli.Context) error { return g.sign(c, &options) },
	}
}

func (g *group) sign(c *cli.Context, options *curl.Options) error {
	mode, err := authMode(c)
	if err != nil {
		return err
	}

	request, err := options.CommandRequest(g.UI, c)
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	signed, err := session.Sign(c.Context, signer.Request{
		Method:     request.Method,
		URL:        request.Target.String(),
		BodyDigest: signer.Digest(request.Body),
		Legacy:     mode == signer.LegacyOnly,
		Nonce:      c.String("nonce"),
	})
	if err != nil {
		return err
	}

	// The host was signed in lower case, and curl would send it as typed.
	if request.Target.Host != strings.ToLower(request.Target.Host) {
		signed.Header.Set("Host", request.Target.Origin.Host)
	}

	if clientsMayRewritePath(request.Target) {
		g.Notef("the path was signed as typed, but many clients rewrite dot segments and non-ASCII text before sending")
	}

	return g.printHeaders(c, signed.Header)
}

func clientsMayRewritePath(target wire.Target) bool {
	path, _, _ := strings.Cut(target.URI, "?")
	segments := strings.Split(path, "/")
	hasDotSegment := slices.Contains(segments, ".") || slices.Contains(segments, "..")

	return hasDotSegment || !wire.Printable(path)
}

// printHeaders prints one header a line, as 'curl -H @-' reads them.
func (g *group) printHeaders(c *cli.Context, header http.Header) error {
	values := map[string]string{}

	var text strings.Builder

	for _, name := range slices.Sorted(maps.Keys(header)) {
		values[name] = header.Get(name)
		fmt.Fprintf(&text, "%s: %s\n", name, values[name])
	}

	return g.Result(c, values, text.String())
}

// authMode reads --auth.
func authMode(c *cli.Context) (signer.Mode, error) {
	name := strings.ToLower(cmdline.FlagText(c, "auth"))

	switch name {
	case "auto":
		return signer.Auto, nil
	case "signature":
		return signer.SignatureOnly, nil
	case "legacy":
		return signer.LegacyOnly, nil
	default:
		return 0, cmdline.UsageErrorf(c, "--auth is %q: want auto, signature or legacy", name)
	}
}
