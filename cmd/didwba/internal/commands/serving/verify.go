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
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
)

func verifyCommand(g *group) *cli.Command {
	var options curl.Options

	return &cli.Command{
		Name:      "verify",
		Usage:     "check a request against a document, offline",
		ArgsUsage: "URL",
		Description: "It takes either generation of header, and remembers no nonce. The result is\n" +
			"always JSON; a refusal exits with status 3.\n\n" +
			"Example: didwba sign https://api.example.com/x | " +
			"didwba verify --document did.json -H @- https://api.example.com/x",
		Flags: append(options.Flags(),
			&cli.StringFlag{Name: "document", Usage: "the `FILE` that the caller's DID resolves to (required)"},
			&cli.StringFlag{Name: "at", Usage: "judge as of `TIME`, such as 2026-01-31T12:00:00Z", DefaultText: "now"},
			cmdline.JSONFlag(),
		),
		Action: func(c *cli.Context) error { return g.verify(c, &options) },
	}
}

// A verifyResult is what verify prints.
type verifyResult struct {
	OK     bool          `json:"ok"`
	DID    did.DID       `json:"did,omitzero"`
	Key    string        `json:"key,omitempty"`
	Error  verifier.Code `json:"error,omitempty"`
	Detail string        `json:"detail,omitempty"`
}

func (g *group) verify(c *cli.Context, options *curl.Options) error {
	documentPath := c.String("document")
	if documentPath == "" {
		return cmdline.UsageErrorf(c, "name the caller's did.json with --document")
	}

	now, err := verificationTime(c)
	if err != nil {
		return err
	}

	if documentPath == "-" && options.StdinUses() > 0 {
		return cmdline.UsageError(c, curl.ErrStdinTwice)
	}

	request, err := options.CommandRequest(g.UI, c)
	if err != nil {
		return err
	}

	if !request.Target.Origin.Secure() {
		return cmdline.UsageErrorf(c,
			"no verifier accepts plain http beyond loopback; give the public https URL that the caller signed")
	}

	// The limit is above a document's own, so that an oversized one is refused as a server would refuse it.
	document, err := g.ReadInput(documentPath, 8*did.MaxDocumentSize)
	if err != nil {
		return err
	}

	offline, err := verifier.New(verifier.Config{
		Origins:     []string{request.Target.Origin.String()},
		Authorize:   verifier.AnyCaller,
		Resolver:    documentFile(document),
		AllowLegacy: true,
		Now:         func() time.Time { return now },

		// Any request was signed before this verifier started, and would otherwise get a challenge.
		InsecureSkipRestartCheck: true,
	})
	if err != nil {
		return cmdline.UsageError(c, err)
	}

	verified, refusal := offline.Verify(asReceived(c.Context, request))
	if refusal != nil {
		return g.reportRefusal(refusal)
	}

	caller, _ := verifier.CallerFrom(verified.Context())

	return g.JSON(verifyResult{OK: true, DID: caller.DID, Key: caller.KeyID})
}

// verificationTime reads --at.
func verificationTime(c *cli.Context) (time.Time, error) {
	if !c.IsSet("at") {
		return time.Now(), nil
	}

	at, err := time.Parse(time.RFC3339, strings.ToUpper(cmdline.FlagText(c, "at")))
	if err != nil {
		return time.Time{}, cmdline.UsageErrorf(c,
			"--at is %q: want a time with its zone, such as 2026-01-31T12:00:00Z", c.String("at"))
	}

	return at, nil
}

func (g *group) reportRefusal(refusal *verifier.Refusal) error {
	result := verifyResult{Error: refusal.Code, Detail: refusal.Detail}

	// A server hides why a document is unusable, since that could reveal its network. Offline, nothing is revealed.
	if refusal.Code == verifier.InvalidDID {
		result.Detail = refusal.Reason()
	}

	if err := g.JSON(result); err != nil {
		return err
	}

	err := fmt.Errorf("refused: %s: %s", refusal.Code, refusal.Reason())

	return terminal.WithStatus(err, terminal.ExitRefused)
}

// A documentFile is a resolver for the one DID that the file describes.
type documentFile []byte

func (f documentFile) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	document, err := did.ParseDocument(f)
	if err != nil {
		return nil, err
	}

	if document.ID() != id {
		return nil, fmt.Errorf("the request is from %s, but the document is that of %s", id, document.ID())
	}

	return document, nil
}

// asReceived returns a request as a server would see it. The target stays exactly as typed.
func asReceived(ctx context.Context, typed *curl.Request) *http.Request {
	_, hasLength := typed.Header["Content-Length"]
	if !hasLength && len(typed.Body) > 0 {
		typed.Header.Set("Content-Length", strconv.Itoa(len(typed.Body)))
	}

	received := &http.Request{
		Method:        typed.Method,
		URL:           &url.URL{},
		Host:          typed.Target.Host,
		RequestURI:    typed.Target.URI,
		Header:        typed.Header,
		Body:          io.NopCloser(bytes.NewReader(typed.Body)),
		ContentLength: int64(len(typed.Body)),
	}

	return received.WithContext(ctx)
}
