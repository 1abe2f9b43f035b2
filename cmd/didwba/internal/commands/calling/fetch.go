package calling

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/didwba/internal/curlflags"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

func fetchCommand(u *group) *cli.Command {
	var options curl.Options
	return &cli.Command{
		Name:      "fetch",
		Usage:     "send a signed request and print the response's body",
		ArgsUsage: "URL",
		Description: "Redirects are followed, but another origin gets no signature, none of your headers\n" +
			"and no body. A 401 or 403 exits with status 3, and any other error status with 1.\n\n" +
			"Example: didwba fetch -H 'Content-Type: application/json' -d '{\"city\":\"Oslo\"}' https://api.example.com/weather",
		Flags: append(append(curlflags.Flags(&options),
			&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
			&cli.DurationFlag{Name: "timeout", Usage: "give up after `DURATION` in all", DefaultText: "a minute for the answer to start"},
			cmdline.IdentityFlag(), cmdline.JsonFlag()), cmdline.NetworkFlags()...),
		Action: func(c *cli.Context) error { return u.fetch(c, &options) },
	}
}

func (u *group) fetch(c *cli.Context, options *curl.Options) error {
	mode, err := authMode(c)
	if err != nil {
		return err
	}

	typed, err := curlflags.Request(u.UI, c, options)
	if err != nil {
		return err
	}

	ctx := c.Context
	startTimeout := time.Minute

	if timeout := c.Duration("timeout"); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
		defer cancel()

		startTimeout += timeout
	}

	req, err := newFetchRequest(ctx, typed)
	if err != nil {
		return cmdline.UsageError(c, withoutURL(err))
	}

	trust, err := cmdline.Network(c)
	if err != nil {
		return err
	}

	daemon, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}

	var superseded string
	client := &http.Client{Transport: &signer.Transport{
		Signer:   daemon,
		Base:     trust.Around(typed.Address.Origin, startTimeout),
		Mode:     mode,
		OnLegacy: u.noteLegacy,
		Resolver: cmdline.NewResolver(trust),
		OnSuperseded: func(old did.DID, chain resolver.Chain, err error) {
			superseded = explainSuperseded(old, chain, err)
		},
	}}

	resp, err := client.Do(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), advice.ForNetwork(withoutURL(err)))
	}
	defer resp.Body.Close()

	var start bodyStart
	if err := u.printResponse(c, resp, io.TeeReader(resp.Body, &start)); err != nil {
		return fmt.Errorf("reading the response: %w", cmp.Or(context.Cause(ctx), err))
	}

	err = statusError(resp, start)
	if superseded != "" {
		return terminal.WithHint(err, "%s", superseded)
	}

	return err
}

func newFetchRequest(ctx context.Context, typed *curl.Request) (*http.Request, error) {
	const userAgent = "didwba"
	ctx = crossorigin.WithPublicHeader(ctx, http.Header{"User-Agent": {userAgent}})

	req, err := http.NewRequestWithContext(ctx, typed.Method, typed.Address.String(), bytes.NewReader(typed.Body))
	if err != nil {
		return nil, err
	}

	req.Host = typed.Target.Host
	req.Header = typed.Header

	if _, named := req.Header["User-Agent"]; !named {
		req.Header.Set("User-Agent", userAgent)
	}

	return req, nil
}

// explainSuperseded gives our own account of a 409, and never the server's.
func explainSuperseded(old did.DID, chain resolver.Chain, err error) string {
	switch {
	case err != nil:
		return fmt.Sprintf("the chain from %s fails (%v); %s", old, err, advice.ForChain(err, old))
	case len(chain.Hops) == 0:
		return fmt.Sprintf("the live document of %s is active, so the server is mistaken or saw another copy; try again in a few minutes", old)
	}
	found := fmt.Sprintf("the current DID is %s; assurance: %s (%s)", chain.Current.ID(), chain.Assurance, advice.Meaning(chain.Assurance))
	if chain.Assurance != resolver.Verified {
		return found + "; if you made that change, sign as that DID, and if not, someone else can write to " + old.Host()
	}
	return found + "; sign as that DID, with --identity or by restoring a newer backup; if you did not rotate, the binding key has leaked"
}

func (u *group) noteLegacy(origin string) {
	u.Notef("%s seems to know only the legacy header, so falling back to it; that header does not cover the method, path or body", origin)
}

// withoutURL drops the URL that net/http adds, whose query may hold a secret.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

type fetchResult struct {
	Status  int         `json:"status"`
	URL     string      `json:"url"`
	Headers http.Header `json:"headers"`
	Body    *string     `json:"body,omitempty"`
	Binary  []byte      `json:"body_base64,omitempty"`
}

func (u *group) printResponse(c *cli.Context, resp *http.Response, content io.Reader) error {
	if !c.Bool("json") {
		_, err := io.Copy(u.Stdout, content)
		return err
	}
	const limit = 64 << 20
	body, err := io.ReadAll(io.LimitReader(content, limit+1))
	if err != nil {
		return err
	} else if len(body) > limit {
		return errors.New("--json takes a body of at most 64 MiB")
	}
	result := fetchResult{Status: resp.StatusCode, URL: resp.Request.URL.String(), Headers: resp.Header, Binary: body}
	if utf8.Valid(body) {
		result.Body, result.Binary = new(string(body)), nil
	}
	result.Headers.Del(wire.HeaderAuthInfo) // both carry tokens
	result.Headers.Del(wire.HeaderAuthorization)
	return u.JSON(result)
}

// A bodyStart keeps as much of a body as a refusal could fill.
type bodyStart []byte

func (b *bodyStart) Write(p []byte) (int, error) {
	const limit = 8 << 10
	*b = append(*b, p[:min(len(p), limit-len(*b))]...)
	return len(p), nil
}

// refusalReason returns what the server says is wrong, from its challenge or
// else from a JSON body.
func refusalReason(header http.Header, body []byte) (code, description string) {
	for _, challenge := range wire.Challenges(header) {
		if code := challenge.Params["error"]; code != "" {
			return code, challenge.Params["error_description"]
		}
	}
	var refusal struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(body, &refusal) // any other body has no reason
	return refusal.Code, refusal.Description
}

func statusError(resp *http.Response, body []byte) error {
	if resp.StatusCode < http.StatusBadRequest {
		return nil
	}

	origin := wire.OriginOf(resp.Request.URL)
	err := fmt.Errorf("%s answered %d %s", origin, resp.StatusCode, http.StatusText(resp.StatusCode))

	code, description := refusalReason(resp.Header, body)
	for _, text := range []string{code, description} {
		if text != "" {
			err = fmt.Errorf("%w: %s", err, text)
		}
	}

	switch code {
	case "invalid_did", "invalid_verification_method":
		err = terminal.WithHint(err,
			"the server must be able to fetch your current document; 'didwba publish' checks that it is live")
	case "invalid_timestamp":
		err = terminal.WithHint(err, "check this machine's clock")
	}

	if wait := resp.Header.Get("Retry-After"); wait != "" {
		err = terminal.WithHint(err, "the server says to retry after %.40s (seconds, or a date)", wait)
	}

	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return err
	}

	if crossorigin.Crossed(resp.Request) {
		err = terminal.WithHint(err, "a redirect to another origin is not signed, and gets none of your headers; "+
			"if you trust %s, fetch from it directly", origin)
	}

	return terminal.WithStatus(err, terminal.ExitRefused)
}
