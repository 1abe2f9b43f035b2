// Package signproxy signs the requests of local programs, and forwards them to one origin.
// Call [New], serve the result, and hand out [Proxy.BaseURL].
//
// On a TCP port, the base URL holds a secret that keeps other local users out. That secret
// must never reach the service or the log. On a Unix socket there is no secret.
package signproxy

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

// Config describes a proxy. Origin, Signer, Base, MaxBody and Logger are required.
type Config struct {
	// Origin is the service to which all requests go.
	Origin wire.Origin
	Signer signer.Signer
	Mode   signer.Mode
	// Grant, if set, is [agentd.Client.OwnGrant] of the socket that Signer uses.
	Grant func(context.Context) (agentd.Grant, error)
	// Base sends the signed requests.
	Base http.RoundTripper
	// Resolver follows the chain of successors when the service says that a DID is superseded.
	Resolver *resolver.Resolver
	// MaxBody limits a request's body, which is held in memory to compute its digest.
	MaxBody int64
	// OnSocket says that the proxy is served on a Unix socket, whose file mode keeps others
	// out. The base URL then has no secret.
	OnSocket bool
	Logger   *slog.Logger
}

// A Proxy is an [http.Handler] that signs and forwards requests.
type Proxy struct {
	config    Config
	secret    string // empty on a socket
	transport *signer.Transport
	buffers   relay.BufferPool
}

// New returns a proxy. Unless config.OnSocket is set, it has a new secret.
func New(config Config) *Proxy {
	warnOfLegacy := func(origin string) {
		const message = "falling back to the legacy header, which covers neither method, path nor body"
		config.Logger.Warn(message, "origin", origin)
	}

	proxy := &Proxy{
		config: config,
		transport: &signer.Transport{
			Signer:   errorMarkingSigner{Signer: config.Signer},
			Base:     config.Base,
			Mode:     config.Mode,
			Resolver: config.Resolver,
			OnLegacy: warnOfLegacy,
		},
	}
	if !config.OnSocket {
		proxy.secret = rand.Text()
	}

	return proxy
}

// BaseURL returns the URL that a program uses in place of the origin, if it reaches the
// proxy at host.
func (p *Proxy) BaseURL(host string) string {
	return strings.TrimSuffix("http://"+host+"/"+p.secret, "/")
}

// ServeHTTP implements [http.Handler].
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	current := &exchange{Proxy: p, writer: w, request: r}

	// The log line is deferred, because ReverseProxy panics when a response breaks off.
	defer current.log(time.Now())

	if current.isExit() {
		current.serveExit()
		return
	}

	if refusal := current.serve(); refusal != nil {
		current.writeRefusal(refusal)
	}
}
