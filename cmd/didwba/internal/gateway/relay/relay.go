// Package relay is what the gateway and the signing proxy both need in order to
// pass a request on unchanged. Start with [URL].
package relay

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// URL returns a URL at an origin that net/http sends as exactly this target, if
// there is one.
func URL(to wire.Origin, target string) (*url.URL, bool) {
	path, query, hasQuery := strings.Cut(target, "?")
	u := &url.URL{Scheme: to.Scheme, Host: to.Host, Opaque: path, RawQuery: query, ForceQuery: hasQuery}
	if strings.HasPrefix(path, "//") { // as Opaque, this would name a host
		u.Opaque, u.RawPath = "", path
		u.Path, _ = url.PathUnescape(path) // a bad escape fails the comparison below
	}
	return u, PassableTarget(target) && u.RequestURI() == target
}

// PassableTarget reports whether a target fits a request line. HTTP/2 can bring
// a space, at which a service would stop reading the path that was judged.
func PassableTarget(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.Contains(target, " ")
}

// PassableUpgrade allows WebSocket alone. Another protocol, such as h2c, would
// carry further requests past the checks.
func PassableUpgrade(h http.Header) bool {
	upgrade := strings.Join(h["Upgrade"], ",")
	return upgrade == "" || strings.EqualFold(upgrade, "websocket")
}

// statusCallerGone is nginx's status for this, and reaches only the log.
const statusCallerGone = 499

// Failure is the answer to a request that got none from the next server.
func Failure(err error, detail string) *verifier.Refusal {
	failure := &verifier.Refusal{Status: http.StatusBadGateway, Code: "bad_gateway", Detail: detail, Cause: err}
	if errors.Is(err, context.Canceled) {
		failure.Status = statusCallerGone
	} else if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		failure.Status = http.StatusGatewayTimeout
	}
	return failure
}

// A BufferPool spares each response a new copy buffer.
type BufferPool struct{ pool sync.Pool }

type copyBuffer [32 << 10]byte

// Get implements [net/http/httputil.BufferPool].
func (b *BufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*copyBuffer); ok {
		return buffer[:]
	}
	return new(copyBuffer)[:]
}

// Put takes back a buffer from Get.
func (b *BufferPool) Put(buffer []byte) { b.pool.Put((*copyBuffer)(buffer)) }
