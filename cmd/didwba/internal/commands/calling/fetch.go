package calling

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

func fetchCommand(g *group) *cli.Command {
	var options curl.Options

	ownFlags := []cli.Flag{
		&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
		&cli.DurationFlag{
			Name:        "timeout",
			Usage:       "give up after `DURATION` in all",
			DefaultText: "a minute for the answer to start",
		},
		cmdline.IdentityFlag(),
		cmdline.JSONFlag(),
	}

	return &cli.Command{
		Name:      "fetch",
		Usage:     "send a signed request and print the response's body",
		ArgsUsage: "URL",
		Description: "Redirects are followed, but another origin gets no signature, none of your headers\n" +
			"and no body. A 401 or 403 exits with status 3, and any other error status with 1.\n\n" +
			`Example: didwba fetch -H 'Content-Type: application/json' -d '{"city":"Oslo"}' ` +
			"https://api.example.com/weather",
		Flags:  slices.Concat(options.Flags(), ownFlags, cmdline.NetworkFlags()),
		Action: func(c *cli.Context) error { return g.fetch(c, &options) },
	}
}

func (g *group) fetch(c *cli.Context, options *curl.Options) error {
	mode, err := authMode(c)
	if err != nil {
		return err
	}

	typed, err := options.CommandRequest(g.UI, c)
	if err != nil {
		return err
	}

	ctx := c.Context
	headerTimeout := time.Minute

	timeout := c.Duration("timeout")
	if timeout > 0 {
		var cancel context.CancelFunc

		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
		defer cancel()

		// The wait for the headers must not end before the user's timeout does.
		headerTimeout += timeout
	}

	request, err := newFetchRequest(ctx, typed)
	if err != nil {
		return cmdline.UsageError(c, withoutURL(err))
	}

	trust, err := cmdline.Network(c)
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	var supersededHint string

	client := &http.Client{Transport: &signer.Transport{
		Signer:   session,
		Base:     trust.TransportExempting(typed.Address.Origin, headerTimeout),
		Mode:     mode,
		OnLegacy: g.noteLegacy,
		Resolver: cmdline.NewResolver(trust),
		OnSuperseded: func(old did.DID, chain resolver.Chain, err error) {
			supersededHint = explainSuperseded(old, chain, err)
		},
	}}

	response, err := client.Do(request)
	if err != nil {
		return causeOr(ctx, advice.ForNetwork(withoutURL(err)))
	}
	defer response.Body.Close()

	bodyStart, err := g.printResponse(c, response)
	if err != nil {
		return fmt.Errorf("reading the response: %w", causeOr(ctx, err))
	}

	err = statusError(response, bodyStart)
	if err != nil && supersededHint != "" {
		return terminal.WithHint(err, "%s", supersededHint)
	}

	return err
}

func newFetchRequest(ctx context.Context, typed *curl.Request) (*http.Request, error) {
	const userAgent = "didwba"

	// The program's name is the one header that a redirect may carry to another origin.
	ctx = crossorigin.WithPublicHeader(ctx, http.Header{"User-Agent": {userAgent}})

	request, err := http.NewRequestWithContext(ctx, typed.Method, typed.Address.String(), bytes.NewReader(typed.Body))
	if err != nil {
		return nil, err
	}

	request.Host = typed.Target.Host
	request.Header = typed.Header

	if _, ok := request.Header["User-Agent"]; !ok {
		request.Header.Set("User-Agent", userAgent)
	}

	return request, nil
}

// explainSuperseded says what to do after a server has answered that the signer's DID is
// superseded. It tells what this program's resolver found, and nothing that the server claimed.
func explainSuperseded(old did.DID, chain resolver.Chain, err error) string {
	if err != nil {
		return fmt.Sprintf("the chain from %s fails (%v); %s", old, err, advice.ForChain(err, old))
	}

	if len(chain.Hops) == 0 {
		return fmt.Sprintf("the live document of %s is active, so the server is mistaken or saw another copy; "+
			"try again in a few minutes", old)
	}

	finding := fmt.Sprintf("the current DID is %s; assurance: %s (%s)",
		chain.Current.ID(), chain.Assurance, advice.Meaning(chain.Assurance))

	if chain.Assurance != resolver.Verified {
		return finding + "; if you made that change, sign as that DID, " +
			"and if not, someone else can write to " + old.Host()
	}

	return finding + "; sign as that DID, with --identity or by restoring a newer backup; " +
		"if you did not rotate, the binding key has leaked"
}

func (g *group) noteLegacy(origin string) {
	g.Notef("%s seems to know only the legacy header, so falling back to it; "+
		"that header does not cover the method, path or body", origin)
}

// withoutURL drops the URL that net/http adds to an error, since its query may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}

	return err
}

// causeOr returns why ctx has ended, such as the user's timeout. If it has not, causeOr returns err.
func causeOr(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(ctx), err)
}
