// Package demo runs the main job on loopback with the product's real parts.
// Call [Run].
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

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/signer"
)

// Run tells the story on out, and fails if any step ends otherwise than it should.
func Run(ctx context.Context, out io.Writer) (err error) {
	s := &stage{}
	defer func() {
		if err = errors.Join(err, s.close()); err == nil {
			fmt.Fprint(out, "\nAll stopped, and the temporary folder is gone.\nFor an identity of your own: didwba new example.com/agents/alice\n")
		}
	}()
	if err := s.open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out, "On this machine, in a temporary folder:\n"+
		"   a daemon, with its keys in an encrypted file\n   a document host at %s\n   a protected API at %s\n", s.host.URL, s.api.URL)

	fmt.Fprint(out, "\n1. Make an identity (didwba new). Its keys never leave the daemon.\n")
	identity, err := s.agent.Create(ctx, agentd.CreateRequest{Location: s.host.Host + "/agents/alice"})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "   %s\n", identity.DID)

	fmt.Fprint(out, "\n2. Publish its document and read it back (didwba publish).\n")
	if err := s.publish(ctx, identity); err != nil {
		return err
	}
	fmt.Fprintf(out, "   %s\n", identity.DID.URL())
	return s.call(ctx, out)
}

func (s *stage) call(ctx context.Context, out io.Writer) error {
	const order = `{"tea":1}`
	request := signer.Request{Method: http.MethodPost, URL: s.api.URL + "/orders", BodyDigest: signer.Digest([]byte(order))}
	first, err := s.agent.Sign(ctx, request)
	if err != nil {
		return err
	}
	second, err := s.agent.Sign(ctx, request)
	if err != nil {
		return err
	}
	for i, step := range []struct {
		title, body string
		header      http.Header
		want        string // the refusal's code
	}{
		{"Call the API with a request that the daemon signed (didwba fetch).", order, first.Header, ""},
		{"Call it unsigned.", order, nil, "invalid_request"},
		{"Send the signed request again, replayed.", order, first.Header, "invalid_nonce"},
		{"Sign a new request, and send it with its body tampered.", `{"tea":9}`, second.Header, "invalid_content_digest"},
	} {
		fmt.Fprintf(out, "\n%d. %s\n", i+3, step.title)
		status, got, err := s.post(ctx, request.URL, step.header, step.body)
		switch {
		case err != nil:
			return err
		case got.Code != step.want:
			return fmt.Errorf("the API answered %d %s (%s), and should not have", status, got.Code, got.Detail)
		case got.Code == "":
			fmt.Fprintf(out, "   accepted: %d, the caller is %s\n", status, got.Caller)
		default:
			fmt.Fprintf(out, "   refused: %d %s: %s\n", status, got.Code, got.Detail)
		}
	}
	return nil
}

type answer struct {
	Caller string `json:"caller,omitempty"`
	Code   string `json:"error,omitempty"`
	Detail string `json:"error_description,omitempty"`
}

func (s *stage) post(ctx context.Context, url string, header http.Header, body string) (status int, a answer, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, a, err
	}
	maps.Copy(req.Header, header)
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		return 0, a, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&a)
	return resp.StatusCode, a, err
}
