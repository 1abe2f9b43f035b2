// Command server is the test agent of ../../README.md, built on a2a-go.
package main

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
)

// An endpoint serves the agent in one binding and one version of A2A, with a card of its own.
type endpoint struct {
	path       string
	binding    a2a.TransportProtocol
	version    a2a.ProtocolVersion
	newHandler func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler
}

func main() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	origin := "http://" + listener.Addr().String()

	publicKey, privateKey, _ := ed25519.GenerateKey(nil)
	signer := must(a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: privateKey, KeyID: "k"}))

	mux := http.NewServeMux()

	for _, each := range []endpoint{
		{"/rpc-1.0", a2a.TransportProtocolJSONRPC, a2a.Version, a2asrv.NewJSONRPCHandler},
		{"/rest-1.0", a2a.TransportProtocolHTTPJSON, a2a.Version, a2asrv.NewRESTHandler},
		{"/rpc-0.3", a2a.TransportProtocolJSONRPC, a2av0.Version, a2av0.NewJSONRPCHandler},
		{"/rest-0.3", a2a.TransportProtocolHTTPJSON, a2av0.Version, a2av0.NewRESTHandler},
	} {
		each.register(mux, origin, signer)
	}

	go func() { log.Fatal(http.Serve(listener, mux)) }()

	der := must(x509.MarshalPKIXPublicKey(publicKey))
	fmt.Println(origin, base64.StdEncoding.EncodeToString(der))

	// The test ends the server by closing its input.
	io.Copy(io.Discard, os.Stdin)
}

func (e endpoint) register(mux *http.ServeMux, origin string, signer *a2acrypto.Signer) {
	card := e.card(origin)

	extendedCard := *card
	extendedCard.Name = "extended peer"

	tasks := taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
		Authenticator: func(context.Context) (string, error) { return "tester", nil },
	})

	agent := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute),
		a2asrv.WithExtendedAgentCard(&extendedCard),
		a2asrv.WithPushNotifications(push.NewInMemoryStore(), noSender{}),
		a2asrv.WithTaskStore(tasks),
	)

	var cards a2asrv.AgentCardProducer = a2av0.NewStaticAgentCardProducer(card)
	if e.version == a2a.Version {
		cards = a2asrv.NewSignedCardProducer(cards, func(context.Context) ([]*a2acrypto.Signer, error) {
			return []*a2acrypto.Signer{signer}, nil
		})
	}

	mux.Handle(e.path+a2asrv.WellKnownAgentCardPath, a2asrv.NewAgentCardHandler(cards))
	mux.Handle(e.path+"/", http.StripPrefix(e.path, e.newHandler(agent)))
}

func (e endpoint) card(origin string) *a2a.AgentCard {
	return &a2a.AgentCard{
		Name:        "peer",
		Description: "does as it is told",
		Version:     "1",
		SupportedInterfaces: []*a2a.AgentInterface{
			{URL: origin + e.path + "/", ProtocolBinding: e.binding, ProtocolVersion: e.version},
		},
		Capabilities:       a2a.AgentCapabilities{Streaming: true, PushNotifications: true, ExtendedAgentCard: true},
		DefaultInputModes:  []string{"text/plain"},
		DefaultOutputModes: []string{"text/plain"},
		Skills: []a2a.AgentSkill{
			{ID: "obey", Name: "Obey", Description: "see the first word", Tags: []string{"test"}},
		},
	}
}

// execute does what the message's first part says.
func execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	word := call.Message.Parts[0].Text()
	events := eventsFor(call, word)

	return func(yield func(a2a.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}

		if word == "hang" {
			<-ctx.Done()
		}
	}
}

func eventsFor(call *a2asrv.ExecutorContext, word string) []a2a.Event {
	submitted := a2a.NewSubmittedTask(call, call.Message)
	working := a2a.NewStatusUpdateEvent(call, a2a.TaskStateWorking, nil)
	completed := a2a.NewStatusUpdateEvent(call, a2a.TaskStateCompleted, nil)

	// A message for a stored task is the answer to "where?".
	if call.StoredTask != nil {
		return []a2a.Event{a2a.NewArtifactEvent(call, a2a.NewTextPart("sunny in "+word)), completed}
	}

	switch word {
	case "hello":
		return []a2a.Event{say("hello to you")}
	case "ask":
		question := a2a.NewStatusUpdateEvent(call, a2a.TaskStateInputRequired, say("where?"))

		return []a2a.Event{submitted, working, question}
	case "fail":
		return []a2a.Event{submitted, working, a2a.NewStatusUpdateEvent(call, a2a.TaskStateFailed, say("no luck"))}
	case "count":
		one := a2a.NewArtifactEvent(call, a2a.NewTextPart("one"))
		two := a2a.NewArtifactUpdateEvent(call, one.Artifact.ID, a2a.NewTextPart(" two"))
		three := a2a.NewArtifactUpdateEvent(call, one.Artifact.ID, a2a.NewTextPart(" three"))

		return []a2a.Event{submitted, working, one, two, three, completed}
	case "hang":
		return []a2a.Event{submitted, working}
	default:
		return []a2a.Event{submitted, working, a2a.NewArtifactEvent(call, call.Message.Parts...), completed}
	}
}

func say(text string) *a2a.Message {
	return a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text))
}

// noSender accepts push settings, and sends nothing.
type noSender struct{}

func (noSender) SendPush(context.Context, *a2a.PushConfig, a2a.Event) error { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}

	return value
}
