package resolver

import (
	"cmp"
	"context"
	"net"
	"net/http"
)

// An unpooled transport gives each request a connection that closes when the request's context ends, so
// that the limits on fetches also limit sockets. The RoundTrip of an [http.Transport] lets dials outlive
// their requests, and keeps idle connections.
type unpooled struct {
	transport *http.Transport
}

func newUnpooled(transport *http.Transport) unpooled {
	// With one request to a connection, HTTP/2 gains nothing. It would also escape the limits, because
	// net/http keeps each closed HTTP/2 connection for five seconds.
	transport.ForceAttemptHTTP2 = false

	return unpooled{transport: transport}
}

// RoundTrip implements [http.RoundTripper].
func (u unpooled) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx := r.Context()
	port := cmp.Or(r.URL.Port(), "443")

	conn, err := u.transport.NewClientConn(ctx, "https", net.JoinHostPort(r.URL.Hostname(), port))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })

	response, err := conn.RoundTrip(r)
	if err != nil {
		return nil, preferContextError(ctx, err)
	}

	return response, nil
}
