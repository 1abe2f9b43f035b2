package publish_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
)

// An identity is published to a web root, gets a new key after a leak, gains a service, and is retired.
func Example() {
	ctx := context.Background()

	client, webroot, roots, cleanUp := startDaemonAndSite()
	defer cleanUp()

	publisher, err := publish.New(publish.Config{
		Daemon:  client,                       // from agentd.NewClient
		Target:  publish.Target{Dir: webroot}, // leave it out to use the remembered one
		RootCAs: roots,                        // only for a private CA
	})
	if err != nil {
		log.Panic(err)
	}

	if _, err := publisher.Publish(ctx, "alice"); err != nil {
		log.Panic(err)
	}

	rotated, err := publisher.Rotate(ctx, "alice", publish.RotateOptions{Now: true})
	if err != nil {
		log.Panic(err)
	}

	fmt.Println("same DID:", rotated.After.DID == rotated.Before.DID)
	fmt.Println("same key:", rotated.After.KeyID == rotated.Before.KeyID)

	service := publish.Service{ID: "ad", Type: "AgentDescription", Endpoint: "https://example.com/ad.json"}
	if _, err := publisher.SetService(ctx, "alice", service); err != nil {
		log.Panic(err)
	}

	retired, err := publisher.Deactivate(ctx, rotated.After.DID)
	if err != nil {
		log.Panic(err)
	}

	fmt.Println("the deactivation is live:", retired.Live)

	// Output:
	// same DID: true
	// same key: false
	// the deactivation is live: true
}

// startDaemonAndSite runs a daemon that holds the identity alice, and the HTTPS server that her DID names.
func startDaemonAndSite() (client *agentd.Client, webroot string, roots *x509.CertPool, cleanUp func()) {
	ctx := context.Background()
	home := testenv.Must(os.MkdirTemp("", "dw"))
	webroot = filepath.Join(home, "site")

	certificate := testenv.Must(loopback.NewCertificate())
	site := testenv.Must(certificate.Serve(func(string) (http.Handler, error) {
		return http.FileServer(http.Dir(webroot)), nil
	}))

	testenv.Must(daemon.Start(ctx, daemon.Config{
		Home:         home,
		DefaultStore: agentd.StoreFile,
		File:         keystore.FileConfig{WorkFactor: 2},
		Logger:       slog.New(slog.DiscardHandler),
	}))

	client = testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(home)}))
	testenv.Check(client.Unlock(ctx, "throwaway"))
	testenv.Must(client.Create(ctx, agentd.CreateRequest{Location: site.Host + "/alice"}))

	return client, webroot, certificate.Pool(), func() {
		site.Close()
		testenv.Check(client.Stop(ctx))
		os.RemoveAll(home)
	}
}
