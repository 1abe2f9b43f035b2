package serving

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/cmd/didwba/internal/curlflags"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

func verifyCommand(u *group) *cli.Command {
	var options curl.Options
	return &cli.Command{
		Name:      "verify",
		Usage:     "check a request against a document, offline",
		ArgsUsage: "URL",
		Description: "It takes either generation of header, and remembers no nonce. The result is\n" +
			"always JSON; a refusal exits with status 3.\n\n" +
			"Example: didwba sign https://api.example.com/x | didwba verify --document did.json -H @- https://api.example.com/x",
		Flags: append(curlflags.Flags(&options),
			&cli.StringFlag{Name: "document", Usage: "the `FILE` that the caller's DID resolves to (required)"},
			&cli.StringFlag{Name: "at", Usage: "judge as of `TIME`, such as 2026-01-31T12:00:00Z", DefaultText: "now"},
			cmdline.JsonFlag()),
		Action: func(c *cli.Context) error { return u.verify(c, &options) },
	}
}

type verifyResult struct {
	OK     bool          `json:"ok"`
	DID    did.DID       `json:"did,omitzero"`
	Key    string        `json:"key,omitempty"`
	Error  verifier.Code `json:"error,omitempty"`
	Detail string        `json:"detail,omitempty"`
}

// A documentFile resolves the one DID that it describes.
type documentFile []byte

func (f documentFile) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	doc, err := did.ParseDocument(f)
	if err == nil && doc.ID() != id {
		return nil, fmt.Errorf("the request is from %s, but the document is that of %s", id, doc.ID())
	}
	return doc, err
}

func (u *group) verify(c *cli.Context, options *curl.Options) (err error) {
	if c.String("document") == "" {
		return cmdline.UsageErrorf(c, "name the caller's did.json with --document")
	}
	now := time.Now()
	if c.IsSet("at") {
		if now, err = time.Parse(time.RFC3339, strings.ToUpper(cmdline.FlagText(c, "at"))); err != nil {
			return cmdline.UsageErrorf(c, "--at is %q: want a time with its zone, such as 2026-01-31T12:00:00Z", c.String("at"))
		}
	}
	if c.String("document") == "-" && options.StdinUses() > 0 {
		return cmdline.UsageError(c, curl.ErrStdinTwice)
	}
	r, err := curlflags.Request(u.UI, c, options)
	if err != nil {
		return err
	}
	if !r.Target.Origin.Secure() {
		return cmdline.UsageErrorf(c, "no verifier accepts plain http beyond loopback; give the public https URL that the caller signed")
	}
	// Somewhat more is read than is allowed, so that the verifier does the refusing.
	document, err := u.ReadInput(c.String("document"), 8*did.MaxDocumentSize)
	if err != nil {
		return err
	}
	v, err := verifier.New(verifier.Config{
		Origins:     []string{r.Target.Origin.String()},
		Authorize:   verifier.AnyCaller,
		Resolver:    documentFile(document),
		AllowLegacy: true,
		Now:         func() time.Time { return now },

		InsecureSkipRestartCheck: true,
	})
	if err != nil {
		return cmdline.UsageError(c, err)
	}

	verified, refusal := v.Verify(asReceived(c.Context, r))
	if refusal == nil {
		caller, _ := verifier.CallerFrom(verified.Context())
		return u.JSON(verifyResult{OK: true, DID: caller.DID, Key: caller.KeyID})
	}
	detail := refusal.Detail
	if refusal.Code == verifier.InvalidDID { // there is no network to hide here
		detail = refusal.Reason()
	}
	if err := u.JSON(verifyResult{Error: refusal.Code, Detail: detail}); err != nil {
		return err
	}
	return terminal.WithStatus(fmt.Errorf("refused: %s: %s", refusal.Code, refusal.Reason()), terminal.ExitRefused)
}

// asReceived returns r as a server would see it, with its target untouched.
func asReceived(ctx context.Context, r *curl.Request) *http.Request {
	if _, named := r.Header["Content-Length"]; !named && len(r.Body) > 0 {
		r.Header.Set("Content-Length", strconv.Itoa(len(r.Body)))
	}
	return (&http.Request{
		Method: r.Method, URL: &url.URL{}, Host: r.Target.Host, RequestURI: r.Target.URI, Header: r.Header,
		Body: io.NopCloser(bytes.NewReader(r.Body)), ContentLength: int64(len(r.Body)),
	}).WithContext(ctx)
}
