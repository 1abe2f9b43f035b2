// Command client is the test caller of ../../README.md, built on a2a-go.
package main

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
)

// throughProxy sends each request to the signing proxy with this base URL.
type throughProxy string

func (base throughProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	out := r.Clone(r.Context())
	out.URL, out.Host = must(url.Parse(string(base)+r.URL.RequestURI())), ""
	return http.DefaultTransport.RoundTrip(out)
}

func main() {
	ctx, version, origin := context.Background(), os.Args[1], os.Args[2]
	signing := &http.Client{Transport: throughProxy(os.Getenv("PROXY"))}
	cards, transport := agentcard.NewResolver(nil), a2aclient.WithJSONRPCTransport(signing)
	if version == "0.3" {
		cards.CardParser, transport = a2av0.NewAgentCardParser(), a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: signing})
	}
	if der := os.Getenv("CARD_KEY"); der != "" {
		cards.Verifier = a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.KeyResolverFunc(func(_ context.Context, id string) (crypto.PublicKey, error) {
			fmt.Println("key", id)
			return x509.ParsePKIXPublicKey(must(base64.StdEncoding.DecodeString(der)))
		})})
	}
	card := must(cards.Resolve(ctx, origin))
	for _, skill := range card.Skills {
		fmt.Println("skill", skill.ID)
	}
	var data map[string]any
	must(0, json.Unmarshal([]byte(os.Args[3]), &data))
	client := must(a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transport))
	answer := must(client.SendMessage(ctx, &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(data))}))
	fmt.Println(answer.(*a2a.Message).Parts[0].Text())
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
