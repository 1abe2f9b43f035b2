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

// URL returns a URL at an origin for which net/http sends exactly this request target. It
// returns false if there is no such URL.
func URL(origin wire.Origin, target string) (*url.URL, bool) {
	path, query, hasQuery := strings.Cut(target, "?")
	exact := &url.URL{Scheme: origin.Scheme, Host: origin.Host, RawQuery: query, ForceQuery: hasQuery}

	// net/http sends Opaque unchanged, unless it starts with two slashes and so names a host.
	if strings.HasPrefix(path, "//") {
		exact.RawPath = path
		exact.Path, _ = url.PathUnescape(path) // A bad escape fails the comparison below.
	} else {
		exact.Opaque = path
	}

	if !PassableTarget(target) || exact.RequestURI() != target {
		return nil, false
	}

	return exact, true
}

// PassableTarget reports whether a target fits into a request line. An HTTP/2 target can hold
// a space, and the next server would then act on a shorter path than the one that was checked.
func PassableTarget(target string) bool {
	return strings.HasPrefix(target, "/") && !strings.Contains(target, " ")
}

// PassableUpgrade reports whether a request asks for no upgrade, or for a WebSocket. Another
// protocol, such as h2c, would carry further requests past the checks.
func PassableUpgrade(header http.Header) bool {
	upgrade := strings.Join(header["Upgrade"], ",")

	return upgrade == "" || strings.EqualFold(upgrade, "websocket")
}

// statusCallerGone is nginx's status for a caller that has hung up. Only the log sees it.
const statusCallerGone = 499

// Failure returns the answer to a request that the next server did not answer.
func Failure(err error, detail string) *verifier.Refusal {
	status := http.StatusBadGateway
	networkErr, fromNetwork := errors.AsType[net.Error](err)

	switch {
	case errors.Is(err, context.Canceled):
		status = statusCallerGone
	case fromNetwork && networkErr.Timeout():
		status = http.StatusGatewayTimeout
	}

	return &verifier.Refusal{Status: status, Code: "bad_gateway", Detail: detail, Cause: err}
}

// A BufferPool lets a reverse proxy reuse the buffers that it copies responses with.
type BufferPool struct {
	pool sync.Pool
}

type copyBuffer [32 << 10]byte

// Get implements [net/http/httputil.BufferPool].
func (b *BufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*copyBuffer); ok {
		return buffer[:]
	}

	return new(copyBuffer)[:]
}

// Put takes back a buffer from Get.
func (b *BufferPool) Put(buffer []byte) {
	b.pool.Put((*copyBuffer)(buffer))
}
