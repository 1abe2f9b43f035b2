package guard

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/wire"
)

// Nothing is dialled here: the check is called as a function.
func TestAddressCheck(t *testing.T) {
	for want, addresses := range map[error]string{
		nil: "1.1.1.1 100.128.0.1 172.32.0.1 2606:4700::1111",
		ErrBlocked: `0.0.0.0 0.1.2.3 127.0.0.1 127.255.255.254 10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1
			169.254.169.254 100.64.0.1 192.0.0.192 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 2001:db8::1
			::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			network := "tcp4"
			if strings.Contains(address, ":") {
				network = "tcp6"
			}
			for _, port := range []string{"443", "8443"} {
				if err := publicOnly().Safe(network, net.JoinHostPort(address, port), nil); !errors.Is(err, want) {
					t.Errorf("%s port %s: %v, want %v", address, port, err, want)
				}
			}
		}
	}
}

func TestSameHost(t *testing.T) {
	for _, tc := range []struct {
		typed, dialled string
		want           bool
	}{
		{" Docs.Test\r", "docs.test", true},
		{"docs.test:8443", "docs.test", true},
		{"::1", "::1", true},
		{"[::1]", "::1", true},
		{"[::1]:8443", "::1", true},
		{"docs.test", "a.docs.test", false},
		{"docs.test", "docs.test.evil.test", false},
		{"*", "docs.test", false},
		{"", "docs.test", false},
		{"", "", false}, // an empty host dials this machine
		{":443", "", false},
	} {
		if got := sameHost(tc.typed, tc.dialled); got != tc.want {
			t.Errorf("sameHost(%q, %q) = %t", tc.typed, tc.dialled, got)
		}
	}
}

// serve starts a TLS server, and returns its port and a config that trusts it.
func serve(t *testing.T, handler http.HandlerFunc) (string, Config) {
	t.Helper()
	cert, err := loopback.NewCertificate()
	if err != nil {
		t.Fatal(err)
	}
	server, err := cert.Serve(func(string) (http.Handler, error) { return handler, nil })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.Host, "localhost"), Config{RootCAs: cert.Pool()}
}

func get(transport http.RoundTripper, url string) error {
	resp, err := (&http.Client{Transport: transport}).Get(url)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func TestTransport(t *testing.T) {
	var hits atomic.Int32
	port, c := serve(t, func(http.ResponseWriter, *http.Request) { hits.Add(1) })
	for _, tc := range []struct {
		host, allowed string
		want          error
	}{
		{"localhost", "", ErrBlocked},
		{"127.0.0.1", "", ErrBlocked},
		{"[::ffff:127.0.0.1]", "", ErrBlocked},
		{"a.localhost", "localhost", ErrBlocked},
		{"127.0.0.1", "localhost", ErrBlocked},
		{"localhost", "LocalHost:1", nil},
		{"a.localhost", "b.localhost,a.localhost", nil},
		{"127.0.0.1", "127.0.0.1", nil},
	} {
		c.AllowPrivate = strings.Split(tc.allowed, ",")
		err := get(c.Transport(), "https://"+tc.host+port)
		if reached := hits.Swap(0) > 0; !errors.Is(err, tc.want) || reached != (tc.want == nil) {
			t.Errorf("%+v: %v, reached %t", tc, err, reached)
		}
	}

	var untrusted *tls.CertificateVerificationError
	if err := get(Config{AllowPrivate: []string{"localhost"}}.Transport(), "https://localhost"+port); !errors.As(err, &untrusted) {
		t.Errorf("an allowed host's certificate must still be checked: %v", err)
	}
	if c.Transport().Proxy != nil {
		t.Error("a proxy would hide the address")
	}
}

func TestAround(t *testing.T) {
	otherPort, _ := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another port was reached") })
	port, c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
	})
	typed := wire.NewOrigin("https", "localhost"+port)
	c.AllowPrivate = []string{"allowed.localhost"}
	for to, want := range map[string]error{
		"/":                                nil,
		"https://allowed.localhost" + port: nil,
		"https://127.0.0.1" + port:         ErrBlocked,
		"http://localhost" + port:          ErrBlocked,
		"https://localhost" + otherPort:    ErrBlocked,
	} {
		if err := get(c.TransportExempting(typed, time.Minute), typed.String()+"/?to="+to); !errors.Is(err, want) {
			t.Errorf("redirect to %s: %v, want %v", to, err, want)
		}
	}
	var timeout net.Error
	if err := get(c.TransportExempting(typed, 10*time.Millisecond), typed.String()+"/silent"); !errors.As(err, &timeout) || !timeout.Timeout() {
		t.Errorf("a silent server: %v", err)
	}
}
