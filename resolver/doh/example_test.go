package doh_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver/doh"
)

// Give LookupIP to a resolver's config, and it asks no other DNS server.
func Example() {
	server := httptest.NewTLSServer(testenv.DNS{"agents.test": {Addrs: []string{"192.0.2.1"}}})
	defer server.Close()
	roots := x509.NewCertPool() // nil means the system's
	roots.AddCert(server.Certificate())

	dns, err := doh.New(server.URL+"/dns-query", roots)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(dns.LookupIP(context.Background(), "agents.test"))
	// Output: [192.0.2.1] <nil>
}
