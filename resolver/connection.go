package resolver

import (
	"cmp"
	"context"
	"net"
	"net/http"
)

// unpooled gives each request a connection that ends with its context, so that
// the bounds on fetches bound sockets too. A transport's own RoundTrip lets
// dials outlive their requests, and keeps idle connections.
type unpooled struct{ transport *http.Transport }

func (u unpooled) RoundTrip(r *http.Request) (*http.Response, error) {
	address := net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "443"))
	conn, err := u.transport.NewClientConn(r.Context(), "https", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(r.Context(), func() { conn.Close() })
	resp, err := conn.RoundTrip(r)
	if err != nil {
		return nil, cmp.Or(r.Context().Err(), err) // the cause, rather than the Close above
	}
	return resp, nil
}
