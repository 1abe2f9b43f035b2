package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

func fetchCommand(u *ui) *cli.Command {
	var options curl.Options
	return &cli.Command{
		Name:      "fetch",
		Usage:     "send a signed request and print the response's body",
		ArgsUsage: "URL",
		Description: "Redirects are followed; one to another origin is not signed. A 401 or 403 exits\n" +
			"with status 3, and any other error status with 1.\n\n" +
			"Example: didwba fetch -H 'Content-Type: application/json' -d '{\"city\":\"Oslo\"}' https://api.example.com/weather",
		Flags: append(append(curlFlags(&options),
			&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
			&cli.DurationFlag{Name: "timeout", Usage: "give up after `DURATION` in all", DefaultText: "a minute for the answer to start"},
			identityFlag(), jsonFlag()), networkFlags()...),
		Action: func(c *cli.Context) error { return u.fetch(c, &options) },
	}
}

func (u *ui) fetch(c *cli.Context, options *curl.Options) error {
	mode, err := authMode(c)
	if err != nil {
		return err
	}
	r, err := u.request(c, options)
	if err != nil {
		return err
	}
	ctx, patience := c.Context, time.Minute
	if timeout := c.Duration("timeout"); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
		defer cancel()
		patience += timeout
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, r.Address.String(), bytes.NewReader(r.Body))
	if err != nil {
		return usage(c, withoutURL(err))
	}
	req.Header, req.Host = r.Header, r.Target.Host
	if _, named := req.Header["User-Agent"]; !named {
		req.Header.Set("User-Agent", "didwba")
	}
	trust, err := network(c)
	if err != nil {
		return err
	}
	s, err := u.connect(c)
	if err != nil {
		return err
	}
	var superseded string
	client := &http.Client{CheckRedirect: checkRedirect, Transport: &signer.Transport{
		Signer:       s,
		Base:         trust.Around(r.Address.Origin, patience),
		Mode:         mode,
		OnLegacy:     u.noteLegacy,
		Resolver:     newResolver(trust),
		OnSuperseded: func(old did.DID, chain resolver.Chain, err error) { superseded = explainSuperseded(old, chain, err) },
	}}
	resp, err := client.Do(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), explainNetwork(withoutURL(err)))
	}
	defer resp.Body.Close()
	var start bodyStart
	if err := u.printResponse(c, resp, io.TeeReader(resp.Body, &start)); err != nil {
		return fmt.Errorf("reading the response: %w", cmp.Or(context.Cause(ctx), err))
	}
	if err = statusError(resp, start, r.Address.Origin); superseded != "" {
		return withHint(err, "%s", superseded)
	}
	return err
}

// explainSuperseded gives our own account of a 409, and never the server's.
func explainSuperseded(old did.DID, chain resolver.Chain, err error) string {
	switch {
	case err != nil:
		return fmt.Sprintf("the chain from %s fails (%v); %s", old, err, chainAdvice(err, old))
	case len(chain.Hops) == 0:
		return fmt.Sprintf("the live document of %s is active, so the server is mistaken or saw another copy; try again in a few minutes", old)
	}
	found := fmt.Sprintf("the current DID is %s; assurance: %s (%s)", chain.Current.ID(), chain.Assurance, meaning(chain.Assurance))
	if chain.Assurance != resolver.Verified {
		return found + "; if you made that change, sign as that DID, and if not, someone else can write to " + old.Host()
	}
	return found + "; sign as that DID, with --identity or by restoring a newer backup; if you did not rotate, the binding key has leaked"
}

func (u *ui) noteLegacy(origin string) {
	u.notef("%s seems to know only the legacy header, so falling back to it; that header does not cover the method, path or body", origin)
}

// checkRedirect takes back the Referer that net/http adds, which would tell the
// next host the last URL with its query.
func checkRedirect(next *http.Request, via []*http.Request) error {
	const limit = 10
	if len(via) > limit {
		return fmt.Errorf("stopped after %d redirects", limit)
	}
	next.Header["Referer"] = via[0].Header["Referer"]
	return nil
}

// withoutURL drops the URL that net/http adds, whose query may hold a secret.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

func explainNetwork(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return withHint(err, "for a private CA, use --ca-file")
	}
	if errors.Is(err, guard.ErrBlocked) {
		return withHint(err, "a redirect or a link led to a non-public address; if you trust its host, add --allow-private HOST")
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

func (u *ui) printResponse(c *cli.Context, resp *http.Response, content io.Reader) error {
	if !c.Bool("json") {
		_, err := io.Copy(u.stdout, content)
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
	return u.json(result)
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

func statusError(resp *http.Response, body []byte, asked wire.Origin) error {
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
		err = withHint(err, "the server must be able to fetch your current document; 'didwba publish' checks that it is live")
	case "invalid_timestamp":
		err = withHint(err, "check this machine's clock")
	}
	if wait := resp.Header.Get("Retry-After"); wait != "" {
		err = withHint(err, "the server says to retry after %.40s (seconds, or a date)", wait)
	}
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return err
	}
	if origin != asked {
		err = withHint(err, "a redirect to another origin is not signed; if you trust %s, fetch from it directly", origin)
	}
	return withStatus(err, exitRefused)
}
