package testenv

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A Relay passes TCP connections on, as a load balancer or a moved address does.
type Relay struct {
	Addr string // 127.0.0.1:PORT

	target atomic.Pointer[string]
}

// NewRelay starts a relay to target, which ends with the test.
func NewRelay(t testing.TB, target string) *Relay {
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })

	relay := &Relay{Addr: listener.Addr().String()}
	relay.Move(target)

	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}

			go relay.pass(t, client)
		}
	}()

	return relay
}

// Move sends later connections to another target. Open ones stay as they are.
func (r *Relay) Move(target string) { r.target.Store(&target) }

func (r *Relay) pass(t testing.TB, client net.Conn) {
	defer client.Close()

	server, err := new(net.Dialer).DialContext(t.Context(), "tcp", *r.target.Load())
	if err != nil {
		return
	}

	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // either side may hang up
	}()

	_, _ = io.Copy(client, server)
}
