package a2a_test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	a2aprotocol "github.com/didwba/didwba/protocol/a2a"
)

func TestCardSignedByTheJavaScriptSDK(t *testing.T) {
	card := testenv.Must(os.ReadFile(testenv.Data(t, "sites/a2a/js-sdk-signed.card.json")))
	block, _ := pem.Decode(testenv.Must(os.ReadFile(testenv.Data(t, "sites/a2a/js-sdk-signed.pub.pem"))))
	key := testenv.Must(x509.ParsePKIXPublicKey(block.Bytes))
	if got, err := a2a.VerifyCard(&a2aprotocol.Card{JSON: card}, key); err != nil || got.Name != "js peer" || len(got.Interfaces) != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	changed := strings.Replace(string(card), "/rest", "/evil", 1)
	if _, err := a2a.VerifyCard(&a2aprotocol.Card{JSON: []byte(changed)}, key); !errors.Is(err, a2a.ErrSignature) {
		t.Errorf("a changed card gave %v", err)
	}
	if _, err := a2a.VerifyCard(&a2aprotocol.Card{JSON: card}, testenv.Must(did.GenerateKey(did.P256)).Public()); !errors.Is(err, a2a.ErrSignature) {
		t.Errorf("another key gave %v", err)
	}
	if got := only(t, discover(t, files{cardPath: string(card)}, "")).Proof; got != client.ProofUnchecked {
		t.Errorf("with no key it is %s", got)
	}
}

func TestCardSignedByADID(t *testing.T) {
	const (
		whole    = `{"description":"","name":"n","skills":[{"examples":[],"id":"s"}],"supportedInterfaces":[{"tenant":"","url":"https://a.test"}],"url":"https://added.test"}`
		bySpec   = `{"description":"","name":"n","skills":[{"id":"s"}],"supportedInterfaces":[{"url":"https://a.test"}],"url":"https://added.test"}`
		byJS     = `{"name":"n","skills":[{"id":"s"}],"supportedInterfaces":[{"url":"https://a.test"}]}`
		otherDID = "did:wba:nowhere.test#k"
	)
	me, retired := testenv.Must(did.Create(did.Template{Location: "a.test/me"})), testenv.Must(did.Create(did.Template{Location: "a.test/old"}))
	ended := testenv.Must(retired.Document.Revise(did.Revision{Deactivate: true}, retired.Binding))
	encode := base64.RawURLEncoding.EncodeToString
	sign := func(payload, algorithm, kid string, key *did.PrivateKey) string {
		protected := encode(fmt.Appendf(nil, `{"alg":%q,"kid":%q}`, algorithm, kid))
		return fmt.Sprintf(`{"protected":%q,"signature":%q}`, protected, encode(testenv.Must(key.Sign([]byte(protected+"."+encode([]byte(payload)))))))
	}
	mine := func(payload, algorithm string) string { return sign(payload, algorithm, me.Binding.ID, me.Binding.Key) }
	signed := func(card, signatures string) string {
		return card[:len(card)-1] + `,"signatures":[` + signatures + "]}"
	}

	for name, c := range map[string]struct {
		card string
		want client.Proof
	}{
		"none":             {whole, client.ProofAbsent},
		"whole":            {signed(whole, mine(whole, "EdDSA")), client.ProofValid},
		"by the spec":      {signed(whole, mine(bySpec, "EdDSA")), client.ProofValid},
		"as a2a-js":        {signed(whole, mine(byJS, "Ed25519")), client.ProofValid},
		"second of two":    {signed(whole, mine("{}", "EdDSA")+","+mine(whole, "EdDSA")), client.ProofValid},
		"changed":          {signed(strings.Replace(whole, "a.test", "b.test", 1), mine(whole, "EdDSA")), client.ProofInvalid},
		"duplicate member": {signed(`{"name":"x",`+whole[1:], mine(whole, "EdDSA")), client.ProofInvalid},
		"alg none":         {signed(whole, mine(whole, "none")), client.ProofInvalid},
		"HMAC":             {signed(whole, sign(whole, "HS256", "k", me.Binding.Key)), client.ProofInvalid},
		"another curve":    {signed(whole, mine(whole, "ES256")), client.ProofInvalid},
		"garbage":          {signed(whole, `{"protected":"!","signature":"!"}`), client.ProofInvalid},
		"request key":      {signed(whole, sign(whole, "EdDSA", me.Request.ID, me.Request.Key)), client.ProofInvalid},
		"deactivated":      {signed(whole, sign(whole, "EdDSA", retired.Binding.ID, retired.Binding.Key)), client.ProofInvalid},
		"unresolvable":     {signed(whole, sign(whole, "EdDSA", otherDID, me.Binding.Key)), client.ProofUnchecked},
	} {
		site := discover(t, files{cardPath: c.card}, "", me.Document, ended)
		agent := only(t, site)
		if agent.Proof != c.want || c.want == client.ProofValid && (agent.DID != me.Document.ID() || !strings.Contains(fmt.Sprint(agent.Notes), "a DID of a.test")) {
			t.Errorf("%s: got %+v, %v", name, agent, site.Problems)
		}
	}

	// What a signature leaves out is not used.
	const bare = `{"name":"n","skills":[{"id":"s"}]}`
	agent := only(t, discover(t, files{cardPath: signed(`{"url":"https://added.test",`+bare[1:], mine(bare, "EdDSA"))}, "", me.Document))
	if agent.Proof != client.ProofValid || agent.Actions[0].Endpoint != "" {
		t.Errorf("an unsigned endpoint gave %+v", agent)
	}
}
