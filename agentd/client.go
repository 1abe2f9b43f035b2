// Package agentd is the client of the didwba daemon, which holds keys and signs
// requests over a Unix socket.
//
// Call [Dial] and pass the result to signer.NewClient. A program that signs this
// way holds no key. The owner's socket does not tell one program of its user from
// another: any of them can sign, or make a backup. To confine a program, give it
// only the socket of a [Client.Grant].
//
// The daemon itself is in package daemon, and its key stores are in package
// keystore. Importing this package links neither.
package agentd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/signer"
)

// idleTimeout is shorter than the daemon's, so that the client closes an idle connection first.
// It does not apply to a signPool, which replaces a connection that the daemon has closed.
const idleTimeout = 30 * time.Second

// DialConfig picks a daemon and an identity. The zero value uses the environment.
type DialConfig struct {
	// Socket defaults to DIDWBA_SOCK, and then to the socket in [DefaultHome].
	Socket string
	// Identity is a name or a DID. It defaults to DIDWBA_IDENTITY, and then to the
	// daemon's only identity.
	Identity string
}

// ErrNotRunning means that nothing listens on the socket.
var ErrNotRunning = errors.New("the didwba daemon is not running")

// DefaultHome returns the state folder: DIDWBA_HOME, or "didwba" in
// [os.UserConfigDir].
func DefaultHome() (string, error) {
	home := strings.TrimSpace(os.Getenv("DIDWBA_HOME"))
	if home != "" {
		return filepath.Abs(home)
	}

	configDir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no folder for didwba's state (set DIDWBA_HOME): %w", err)
	}

	return filepath.Join(configDir, "didwba"), nil
}

// SocketIn returns the path of the owner's socket in a state folder.
func SocketIn(home string) string {
	return filepath.Join(home, "agentd.sock")
}

// A Client talks to one daemon and is a [signer.Signer] for one identity. It is
// safe for concurrent use, and reconnects after the daemon restarts.
type Client struct {
	socket   string
	identity string

	signTransport idleCloser // carries POST /v1/sign
	transport     idleCloser // carries all other routes
}

// An idleCloser is a transport that keeps idle connections.
type idleCloser interface {
	http.RoundTripper
	CloseIdleConnections()
}

// Dial returns a client once the daemon has confirmed the identity. It starts
// no daemon: 'didwba agentd start' does.
func Dial(ctx context.Context, config DialConfig) (*Client, error) {
	client, err := NewClient(config)
	if err != nil {
		return nil, err
	}

	identity, err := client.Identity(ctx)
	if errors.Is(err, ErrNotRunning) {
		return nil, fmt.Errorf("%w; start it with 'didwba agentd start'", err)
	}
	if err != nil {
		client.Close()
		return nil, err
	}

	// With the name fixed, the client keeps working when the daemon gets a second identity.
	client.identity = identity.Name

	return client, nil
}

// NewClient is [Dial] without the first contact, for managing a daemon that may
// have no identity yet.
func NewClient(config DialConfig) (*Client, error) {
	socket, err := findSocket(config.Socket)
	if err != nil {
		return nil, err
	}
	if err := unixsock.CheckPath(socket); err != nil {
		return nil, err
	}

	identity := cmp.Or(config.Identity, os.Getenv("DIDWBA_IDENTITY"))

	client := &Client{socket: socket, identity: strings.TrimSpace(identity)}
	client.signTransport = newSignPool(client.dial)
	client.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return client.dial(ctx)
		},
		IdleConnTimeout:    idleTimeout,
		DisableCompression: true,
	}

	return client, nil
}

// findSocket applies the defaults of [DialConfig.Socket].
func findSocket(configured string) (string, error) {
	if configured != "" {
		return configured, nil
	}

	fromEnvironment := strings.TrimSpace(os.Getenv("DIDWBA_SOCK"))
	if fromEnvironment != "" {
		return fromEnvironment, nil
	}

	home, err := DefaultHome()
	if err != nil {
		return "", err
	}

	return SocketIn(home), nil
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
	c.signTransport.CloseIdleConnections()

	return nil
}

// Sign implements [signer.Signer].
func (c *Client) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	// JSON would replace the invalid bytes, and the daemon would sign another URL.
	if !utf8.ValidString(request.URL) {
		return signer.Signed{}, fmt.Errorf("%w: the URL is not UTF-8", signer.ErrInvalidRequest)
	}

	reply, err := post[api.SignReply](ctx, c, signRoute, api.Sign{Identity: c.identity, Request: request})
	if CodeOf(err) == CodeBadRequest {
		return signer.Signed{}, invalidRequest{err}
	}
	if err != nil {
		return signer.Signed{}, err
	}

	header := make(http.Header, len(reply.Headers))
	for name, value := range reply.Headers {
		header.Set(name, value)
	}

	return signer.Signed{Header: header, NoToken: reply.NoToken}, nil
}
