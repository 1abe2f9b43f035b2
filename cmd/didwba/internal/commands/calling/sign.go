package calling

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/didwba/internal/curlflags"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

func signCommand(u *group) *cli.Command {
	var options curl.Options
	return &cli.Command{
		Name:      "sign",
		Usage:     "print the headers that authenticate one request",
		ArgsUsage: "URL",
		Description: "They are good for one use within five minutes. Send the same method, URL and body.\n\n" +
			"Example: didwba sign -d a=1 https://api.example.com/x | curl -H @- -d a=1 https://api.example.com/x",
		Flags: append(curlflags.Flags(&options),
			&cli.StringFlag{Name: "auth", Value: "signature", Usage: "the `KIND` of header: signature or legacy"},
			&cli.StringFlag{Name: "nonce", Usage: "sign the `NONCE` of a server's challenge"},
			cmdline.IdentityFlag(), cmdline.JsonFlag()),
		Action: func(c *cli.Context) error { return u.sign(c, &options) },
	}
}

func (u *group) sign(c *cli.Context, options *curl.Options) error {
	mode, err := authMode(c)
	if err != nil {
		return err
	}
	r, err := curlflags.Request(u.UI, c, options)
	if err != nil {
		return err
	}
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}
	signed, err := s.Sign(c.Context, signer.Request{
		Method: r.Method, URL: r.Target.String(), BodyDigest: signer.Digest(r.Body),
		Legacy: mode == signer.LegacyOnly, Nonce: c.String("nonce"),
	})
	if err != nil {
		return err
	}

	// The host was signed in lower case, and curl would send it as typed.
	if r.Target.Host != strings.ToLower(r.Target.Host) {
		signed.Header.Set("Host", r.Target.Origin.Host)
	}
	path, _, _ := strings.Cut(r.Target.URI, "?")
	if !wire.Printable(path) || strings.Contains(path+"/", "/../") || strings.Contains(path+"/", "/./") {
		u.Notef("the path was signed as typed, but many clients rewrite dot segments and non-ASCII text before sending")
	}
	headers := map[string]string{}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(signed.Header)) {
		headers[name] = signed.Header.Get(name)
		text.WriteString(name + ": " + headers[name] + "\n")
	}
	return u.Result(c, headers, text.String())
}

func authMode(c *cli.Context) (signer.Mode, error) {
	switch name := strings.ToLower(cmdline.FlagText(c, "auth")); name {
	case "auto":
		return signer.Auto, nil
	case "signature":
		return signer.SignatureOnly, nil
	case "legacy":
		return signer.LegacyOnly, nil
	default:
		return 0, cmdline.UsageError(c, fmt.Errorf("--auth is %q: want auto, signature or legacy", name))
	}
}
