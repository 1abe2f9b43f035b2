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
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
)

func main() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	origin, mux := "http://"+listener.Addr().String(), http.NewServeMux()
	public, private, _ := ed25519.GenerateKey(nil)
	signers := []*a2acrypto.Signer{must(a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: private, KeyID: "k"}))}

	for _, face := range []struct {
		path    string
		binding a2a.TransportProtocol
		version a2a.ProtocolVersion
		serve   func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler
	}{
		{"/rpc-1.0", a2a.TransportProtocolJSONRPC, a2a.Version, a2asrv.NewJSONRPCHandler},
		{"/rest-1.0", a2a.TransportProtocolHTTPJSON, a2a.Version, a2asrv.NewRESTHandler},
		{"/rpc-0.3", a2a.TransportProtocolJSONRPC, a2av0.Version, a2av0.NewJSONRPCHandler},
		{"/rest-0.3", a2a.TransportProtocolHTTPJSON, a2av0.Version, a2av0.NewRESTHandler},
	} {
		card := &a2a.AgentCard{
			Name: "peer", Description: "does as it is told", Version: "1",
			SupportedInterfaces: []*a2a.AgentInterface{{URL: origin + face.path + "/", ProtocolBinding: face.binding, ProtocolVersion: face.version}},
			Capabilities:        a2a.AgentCapabilities{Streaming: true, PushNotifications: true, ExtendedAgentCard: true},
			DefaultInputModes:   []string{"text/plain"},
			DefaultOutputModes:  []string{"text/plain"},
			Skills:              []a2a.AgentSkill{{ID: "obey", Name: "Obey", Description: "see the first word", Tags: []string{"test"}}},
		}
		extended := *card
		extended.Name = "extended peer"
		handler := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute),
			a2asrv.WithExtendedAgentCard(&extended),
			a2asrv.WithPushNotifications(push.NewInMemoryStore(), noSender{}),
			a2asrv.WithTaskStore(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
				Authenticator: func(context.Context) (string, error) { return "tester", nil },
			})))
		var cards a2asrv.AgentCardProducer = a2av0.NewStaticAgentCardProducer(card)
		if face.version == a2a.Version {
			cards = a2asrv.NewSignedCardProducer(cards, func(context.Context) ([]*a2acrypto.Signer, error) { return signers, nil })
		}
		mux.Handle(face.path+a2asrv.WellKnownAgentCardPath, a2asrv.NewAgentCardHandler(cards))
		mux.Handle(face.path+"/", http.StripPrefix(face.path, face.serve(handler)))
	}

	go func() { log.Fatal(http.Serve(listener, mux)) }()
	fmt.Println(origin, base64.StdEncoding.EncodeToString(must(x509.MarshalPKIXPublicKey(public))))
	io.Copy(io.Discard, os.Stdin)
}

func execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	say := func(text string) *a2a.Message { return a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text)) }
	status := func(state a2a.TaskState, m *a2a.Message) a2a.Event { return a2a.NewStatusUpdateEvent(c, state, m) }
	word := c.Message.Parts[0].Text()
	events := []a2a.Event{a2a.NewSubmittedTask(c, c.Message), status(a2a.TaskStateWorking, nil)}
	switch done := status(a2a.TaskStateCompleted, nil); {
	case c.StoredTask != nil:
		events = []a2a.Event{a2a.NewArtifactEvent(c, a2a.NewTextPart("sunny in "+word)), done}
	case word == "hello":
		events = []a2a.Event{say("hello to you")}
	case word == "ask":
		events = append(events, status(a2a.TaskStateInputRequired, say("where?")))
	case word == "fail":
		events = append(events, status(a2a.TaskStateFailed, say("no luck")))
	case word == "count":
		start := a2a.NewArtifactEvent(c, a2a.NewTextPart("one"))
		events = append(events, start)
		for chunk := range strings.SplitSeq(" two, three", ",") {
			events = append(events, a2a.NewArtifactUpdateEvent(c, start.Artifact.ID, a2a.NewTextPart(chunk)))
		}
		events = append(events, done)
	case word != "hang":
		events = append(events, a2a.NewArtifactEvent(c, c.Message.Parts...), done)
	}
	return func(yield func(a2a.Event, error) bool) {
		for _, e := range events {
			if !yield(e, nil) {
				return
			}
		}
		if word == "hang" {
			<-ctx.Done()
		}
	}
}

type noSender struct{}

func (noSender) SendPush(context.Context, *a2a.PushConfig, a2a.Event) error { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
