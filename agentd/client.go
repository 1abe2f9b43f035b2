// Package agentd is the client of the didwba daemon, which holds keys and signs
// requests over a Unix socket.
//
// Call [Dial] and pass the result to signer.NewClient. A program that signs this
// way holds no key. The owner's socket does not tell one program of its user from
// another: any of them can sign, or make a backup. To confine one, give it only
// the socket of a [Client.Grant].
//
// The daemon itself is in package daemon, and its key stores in package
// keystore. Neither is linked by importing this package.
package agentd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/signer"
)

// DialConfig picks a daemon and an identity. The zero value uses the environment.
type DialConfig struct {
	// Socket defaults to DIDWBA_SOCK, and then to the socket in [DefaultHome].
	Socket string
	// Identity is a name or a DID. It defaults to DIDWBA_IDENTITY, and then to the
	// only one there is.
	Identity string
}

// ErrNotRunning means that nothing listens on the socket.
var ErrNotRunning = errors.New("the didwba daemon is not running")

// DefaultHome returns the state folder: DIDWBA_HOME, or "didwba" in
// [os.UserConfigDir].
func DefaultHome() (string, error) {
	if home := strings.TrimSpace(os.Getenv("DIDWBA_HOME")); home != "" {
		return filepath.Abs(home)
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no folder for didwba's state (set DIDWBA_HOME): %w", err)
	}
	return filepath.Join(config, "didwba"), nil
}

// SocketIn returns the path of the owner's socket in a state folder.
func SocketIn(home string) string { return filepath.Join(home, "agentd.sock") }

// A Client talks to one daemon and is a [signer.Signer] for one identity. It is
// safe for concurrent use, and reconnects after the daemon restarts.
type Client struct {
	socket    string
	identity  string
	transport *http.Transport
	signing   signLines
}

// Dial returns a client once the daemon has confirmed the identity. It starts
// no daemon: 'didwba agentd start' does.
func Dial(ctx context.Context, config DialConfig) (*Client, error) {
	c, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	identity, err := c.Identity(ctx)
	if errors.Is(err, ErrNotRunning) {
		return nil, fmt.Errorf("%w; start it with 'didwba agentd start'", err)
	} else if err != nil {
		c.Close()
		return nil, err
	}
	c.identity = identity.Name // so that a second identity, made later, changes nothing
	return c, nil
}

// NewClient is [Dial] without the first contact, for managing a daemon that may
// have no identity yet.
func NewClient(config DialConfig) (*Client, error) {
	c := &Client{
		socket:   cmp.Or(config.Socket, strings.TrimSpace(os.Getenv("DIDWBA_SOCK"))),
		identity: strings.TrimSpace(cmp.Or(config.Identity, os.Getenv("DIDWBA_IDENTITY"))),
	}
	if c.socket == "" {
		home, err := DefaultHome()
		if err != nil {
			return nil, err
		}
		c.socket = SocketIn(home)
	}
	if err := unixsock.CheckPath(c.socket); err != nil {
		return nil, err
	}
	c.signing = signLines{dial: c.dial, idle: make(chan *line, maxIdleLines)}
	c.transport = &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
		IdleConnTimeout:    30 * time.Second, // sooner than the daemon would close one
		DisableCompression: true,
	}
	return c, nil
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	conn, err := unixsock.Dial(ctx, c.socket)
	if errors.Is(err, unixsock.ErrNoListener) {
		return nil, fmt.Errorf("%w at %s", ErrNotRunning, c.socket)
	}
	return conn, err
}

// Close closes idle connections.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	c.signing.closeIdle()
	return nil
}

// Sign implements [signer.Signer].
func (c *Client) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	if !utf8.ValidString(r.URL) { // JSON would change the bytes
		return signer.Signed{}, fmt.Errorf("%w: the URL is not UTF-8", signer.ErrInvalidRequest)
	}
	reply, err := call[api.SignReply](ctx, c, http.MethodPost, "sign", api.Sign{Identity: c.identity, Request: r})
	if CodeOf(err) == CodeBadRequest {
		return signer.Signed{}, invalidRequest{err}
	} else if err != nil {
		return signer.Signed{}, err
	}
	header := make(http.Header, len(reply.Headers))
	for name, value := range reply.Headers {
		header.Set(name, value)
	}
	return signer.Signed{Header: header, NoToken: reply.NoToken}, nil
}

// Identity returns the identity that c signs for.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return call[Identity](ctx, c, http.MethodGet, "identity?name="+url.QueryEscape(c.identity), nil)
}

// encode refuses what the daemon would, whose answer a broken pipe could hide.
func encode(message any, limit int) ([]byte, error) {
	if message == nil {
		return nil, nil
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // or each & of a URL would take six bytes
	if err := encoder.Encode(message); err != nil {
		return nil, err
	}
	if body.Len() > limit {
		return nil, &Error{Code: CodeBadRequest, Message: fmt.Sprintf("the message is larger than the limit of %d KiB", limit>>10)}
	}
	return body.Bytes(), nil
}

// callTimeout outlasts every wait of the daemon's own, and ends a wait on a frozen one.
const callTimeout = api.MaxApprovalSeconds*time.Second + time.Minute

func call[Reply any](ctx context.Context, c *Client, method, route string, message any) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, method, route, message)
	if err != nil {
		return reply, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("reading the daemon's answer: %w", err)
	}
	return reply, nil
}

// open sends a message, and returns the body of a 200.
func (c *Client) open(ctx context.Context, method, route string, message any) (io.ReadCloser, error) {
	body, err := encode(message, api.Limit(route))
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://agentd/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	var transport http.RoundTripper = c.transport
	if route == "sign" {
		transport = &c.signing
	}
	resp, err := transport.RoundTrip(req)
	switch {
	case errors.Is(err, ErrNotRunning):
		return nil, err
	case errors.Is(err, fs.ErrPermission):
		return nil, &Error{Code: CodeForbidden, Message: "this account may not open " + c.socket}
	case err != nil:
		return nil, fmt.Errorf("talking to the daemon at %s: %w", c.socket, err)
	case resp.StatusCode == http.StatusOK:
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := &Error{}
	if body, err = io.ReadAll(resp.Body); err != nil || json.Unmarshal(body, refusal) != nil || refusal.Code == "" {
		return nil, fmt.Errorf("%s answered HTTP %d, and not as a didwba daemon would", c.socket, resp.StatusCode)
	}
	return nil, refusal
}
