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
	proxied := r.Clone(r.Context())
	proxied.URL = must(url.Parse(string(base) + r.URL.RequestURI()))
	proxied.Host = ""

	return http.DefaultTransport.RoundTrip(proxied)
}

func main() {
	ctx := context.Background()
	version := os.Args[1]
	origin := os.Args[2]

	var data map[string]any
	must(0, json.Unmarshal([]byte(os.Args[3]), &data))

	signing := &http.Client{Transport: throughProxy(os.Getenv("PROXY"))}
	transport := a2aclient.WithJSONRPCTransport(signing)

	cards := agentcard.NewResolver(nil)
	cards.Verifier = cardVerifier(os.Getenv("CARD_KEY"))

	if version == "0.3" {
		cards.CardParser = a2av0.NewAgentCardParser()
		transport = a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: signing})
	}

	card := must(cards.Resolve(ctx, origin))
	for _, skill := range card.Skills {
		fmt.Println("skill", skill.ID)
	}

	client := must(a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transport))
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(data))
	answer := must(client.SendMessage(ctx, &a2a.SendMessageRequest{Message: message}))

	fmt.Println(answer.(*a2a.Message).Parts[0].Text())
}

// cardVerifier checks signatures with a key in base64 DER, and prints the key id that a card
// names. With no key it returns nil, and cards are not checked.
func cardVerifier(encodedKey string) *a2acrypto.Verifier {
	if encodedKey == "" {
		return nil
	}

	findKey := func(_ context.Context, keyID string) (crypto.PublicKey, error) {
		fmt.Println("key", keyID)

		return x509.ParsePKIXPublicKey(must(base64.StdEncoding.DecodeString(encodedKey)))
	}

	return a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.KeyResolverFunc(findKey)})
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}

	return value
}
