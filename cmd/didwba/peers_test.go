package main

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"

	"github.com/mr-tron/base58"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/testenv/peers"
)

func a2aPeer(ts *testscript.TestScript, args []string) {
	origin, _ := peers.Serve(testOf(ts), peers.Go)
	ts.Setenv(args[0], origin)
}

func a2aClient(ts *testscript.TestScript, negated bool, args []string) {
	cmd := peers.Command(testOf(ts), peers.SDK(args[0]), "client", args[1:]...)
	if err := ts.Exec(cmd.Path, cmd.Args[1:]...); (err != nil) != negated {
		ts.Fatalf("the client ended with %v", err)
	}
}

func cardKey(ts *testscript.TestScript, args []string) {
	var document struct {
		VerificationMethod []struct{ ID, PublicKeyMultibase string }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	method := document.VerificationMethod[testenv.Must(json.Number(args[0]).Int64())]
	key := ed25519.PublicKey(testenv.Must(base58.Decode(method.PublicKeyMultibase[1:]))[2:])
	ts.Setenv("CARD_KEY", base64.StdEncoding.EncodeToString(testenv.Must(x509.MarshalPKIXPublicKey(key))))
}
