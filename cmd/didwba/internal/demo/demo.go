// Package demo shows the product's real parts at work on loopback, with no setup. [Run] goes through the main job
// once, and [Serve] keeps a WebAgent running.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// introduction is formatted with the URLs of the document host and the API.
const introduction = `On this machine, in a temporary folder:
   a daemon, with its keys in an encrypted file
   a document host at %s
   a protected API at %s
`

const conclusion = `
All stopped, and the temporary folder is gone.
For an identity of your own: didwba new example.com/agents/alice
`

// Run describes each step on out, and fails if a step ends otherwise than it should.
func Run(ctx context.Context, out io.Writer) error {
	sandbox := &sandbox{}

	runErr := runSteps(ctx, sandbox, out)
	closeErr := sandbox.close()

	if err := errors.Join(runErr, closeErr); err != nil {
		return err
	}

	fmt.Fprint(out, conclusion)

	return nil
}

func runSteps(ctx context.Context, sandbox *sandbox, out io.Writer) error {
	if err := sandbox.open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out, introduction, sandbox.host.URL, sandbox.api.URL)

	fmt.Fprint(out, "\n1. Make an identity (didwba new). Its keys never leave the daemon.\n")
	identity, err := sandbox.createIdentity(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "   %s\n", identity.DID)

	fmt.Fprint(out, "\n2. Publish its document and read it back (didwba publish).\n")
	if err := sandbox.publish(ctx, identity); err != nil {
		return err
	}
	fmt.Fprintf(out, "   %s\n", identity.DID.URL())

	return runCalls(ctx, sandbox, out)
}

// A call is one request to the protected API.
type call struct {
	title  string
	header http.Header
	body   string
	// wantRefusal is empty if the request should be accepted.
	wantRefusal verifier.Code
}

// runCalls sends one good request, and three that must be refused.
func runCalls(ctx context.Context, sandbox *sandbox, out io.Writer) error {
	const (
		firstStep = 3
		order     = `{"tea":1}`
	)

	request := signer.Request{
		Method:     http.MethodPost,
		URL:        sandbox.api.URL + "/orders",
		BodyDigest: signer.Digest([]byte(order)),
	}

	first, err := sandbox.agent.Sign(ctx, request)
	if err != nil {
		return err
	}

	second, err := sandbox.agent.Sign(ctx, request)
	if err != nil {
		return err
	}

	calls := []call{
		{
			title:  "Call the API with a request that the daemon signed (didwba fetch).",
			header: first.Header,
			body:   order,
		},
		{
			title:       "Call it unsigned.",
			body:        order,
			wantRefusal: verifier.InvalidRequest,
		},
		{
			title:       "Send the signed request again, replayed.",
			header:      first.Header,
			body:        order,
			wantRefusal: verifier.InvalidNonce,
		},
		{
			title:       "Sign a new request, and send it with its body tampered.",
			header:      second.Header,
			body:        `{"tea":9}`,
			wantRefusal: verifier.InvalidContentDigest,
		},
	}

	for i, call := range calls {
		fmt.Fprintf(out, "\n%d. %s\n", firstStep+i, call.title)

		answer, err := post(ctx, sandbox.transport, request.URL, call)
		if err != nil {
			return err
		}

		switch {
		case answer.Code != call.wantRefusal:
			return fmt.Errorf("the API answered %d %s (%s), and should not have",
				answer.status, answer.Code, answer.Detail)
		case answer.Code == "":
			fmt.Fprintf(out, "   accepted: %d, the caller is %s\n", answer.status, answer.Caller)
		default:
			fmt.Fprintf(out, "   refused: %d %s: %s\n", answer.status, answer.Code, answer.Detail)
		}
	}

	return nil
}

// An apiAnswer is the API's own answer, or the verifier's refusal.
type apiAnswer struct {
	Caller string        `json:"caller,omitempty"`
	Code   verifier.Code `json:"error,omitempty"`
	Detail string        `json:"error_description,omitempty"`

	status int
}

func post(ctx context.Context, transport http.RoundTripper, url string, call call) (apiAnswer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(call.body))
	if err != nil {
		return apiAnswer{}, err
	}
	maps.Copy(request.Header, call.header)

	response, err := crossorigin.FollowNone(transport, request)
	if err != nil {
		return apiAnswer{}, err
	}
	defer response.Body.Close()

	answer := apiAnswer{status: response.StatusCode}
	err = json.NewDecoder(response.Body).Decode(&answer)

	return answer, err
}
