package main

import (
	"crypto/x509"
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/testvectors/shop"
)

// scriptShop starts a shop that knows the identities on $HOST, and writes its token to a file.
func scriptShop(ts *testscript.TestScript, _ []string) {
	cert, caFile, roots := testenv.Must(loopback.NewCertificate()), ts.Getenv("DIDWBA_CA_FILE"), x509.NewCertPool()
	trusted := append([]byte(ts.ReadFile(caFile)), cert.PEM()...)
	roots.AppendCertsFromPEM(trusted)
	ts.Check(os.WriteFile(caFile, trusted, 0o600))
	ts.Check(os.WriteFile(ts.MkAbs("token"), []byte("\ufeff"+shop.Token+"\r\n"), 0o600))
	ts.Setenv("SHOP", shop.Start(testOf(ts), cert, cmdline.NewResolver(guard.Config{RootCAs: roots, AllowPrivate: []string{"localhost"}})).URL)
}
