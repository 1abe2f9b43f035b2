package guard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var here = netip.MustParseAddr("127.0.0.1")

func TestLookupIP(t *testing.T) {
	port, c := serve(t, func(http.ResponseWriter, *http.Request) {})
	errDNS := errors.New("no answer")
	for _, tc := range []struct {
		host            string
		answer          []netip.Addr
		allowed, looked bool
		want            error
	}{
		{"a.test", []netip.Addr{here}, false, true, ErrBlocked},
		{"a.test", []netip.Addr{netip.AddrFrom16(here.As16()), here}, false, true, ErrBlocked},
		{"a.test", []netip.Addr{{}, here}, true, true, nil},
		{"a.test", nil, true, true, errDNS},
		{"notlocalhost", nil, true, true, errDNS},
		{"localhost", nil, true, false, nil},
		{"A.LocalHost.", nil, true, false, nil},
		{"localhost", nil, false, false, ErrBlocked},
		{"127.0.0.1", nil, true, false, nil},
	} {
		looked := false
		c.LookupIP = func(context.Context, string) ([]netip.Addr, error) {
			looked = true
			if tc.answer == nil {
				return nil, errDNS
			}
			return tc.answer, nil
		}
		c.AllowPrivate = nil
		if tc.allowed {
			c.AllowPrivate = []string{tc.host}
		}
		conn, err := c.Transport().DialContext(t.Context(), "tcp", tc.host+port)
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, tc.want) || looked != tc.looked {
			t.Errorf("%+v: %v, looked up: %t", tc, err, looked)
		}
	}
}

// Nothing is dialled here.
func TestEveryAddressGetsATry(t *testing.T) {
	silent := context.DeadlineExceeded
	for _, tc := range []struct {
		outcomes []error
		want     error
	}{
		{[]error{silent, silent, ErrBlocked, silent, nil}, nil},
		{[]error{ErrBlocked, silent, ErrBlocked}, silent},
		{[]error{ErrBlocked, ErrBlocked}, ErrBlocked},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), connectTimeout)
			defer cancel()
			tries := 0
			_, err := dialEach(ctx, "a.test", slices.Repeat([]netip.Addr{here}, len(tc.outcomes)), func(ctx context.Context, _ netip.Addr) (net.Conn, error) {
				if deadline, _ := ctx.Deadline(); time.Until(deadline) < 2*time.Second {
					t.Errorf("try %d has %s", tries, time.Until(deadline))
				}
				outcome := tc.outcomes[tries]
				tries++
				if errors.Is(outcome, silent) {
					<-ctx.Done()
				}
				return nil, outcome
			})
			if !errors.Is(err, tc.want) || tries != len(tc.outcomes) {
				t.Errorf("%v: %v after %d tries", tc.outcomes, err, tries)
			}
		})
	}
	var absent *net.DNSError
	if _, err := dialEach(t.Context(), "a.test", nil, nil); !errors.As(err, &absent) || !absent.IsNotFound {
		t.Errorf("no addresses: %v", err)
	}
}
