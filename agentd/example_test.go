package agentd_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// An agent signs its requests through the daemon, and never holds a key.
func ExampleDial() {
	socket, url, cleanUp := stage()
	defer cleanUp()

	// After 'didwba new', the zero DialConfig finds the daemon and the identity.
	agent, err := agentd.Dial(context.Background(), agentd.DialConfig{Socket: socket, Identity: "alice"})
	if err != nil {
		panic(err)
	}
	defer agent.Close()

	response, err := signer.NewClient(agent).Get(url + "/weather")
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	fmt.Println(string(body))
	// Output: hello, did:wba:example.com:alice
}

// stage runs a daemon with one identity, and a server that greets it.
func stage() (socket, url string, cleanUp func()) {
	ctx, home := context.Background(), testenv.Must(os.MkdirTemp("", "dw"))
	socket = agentd.SocketIn(home)
	testenv.Must(daemon.Start(ctx, daemon.Config{
		Home: home, DefaultStore: agentd.StoreFile, File: keystore.FileConfig{WorkFactor: 2}, Logger: slog.New(slog.DiscardHandler),
	}))
	owner := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	testenv.Check(owner.Unlock(ctx, "throwaway"))
	alice := testenv.Must(owner.Create(ctx, agentd.CreateRequest{Location: "example.com/alice"}))

	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{"http://" + server.Listener.Addr().String()},
		Authorize: verifier.AnyCaller,
		Resolver:  &verifiertest.Agent{DID: alice.DID, Document: testenv.Must(did.ParseDocument([]byte(alice.Document)))},
	})).Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := verifier.CallerFrom(r.Context())
		fmt.Fprint(w, "hello, ", caller.DID.Stable())
	}))
	server.Start()
	return socket, server.URL, func() {
		server.Close()
		testenv.Check(owner.Stop(ctx))
		os.RemoveAll(home)
	}
}
