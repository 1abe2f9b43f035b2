package did_test

import (
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func describing(id any) obj {
	return obj{"type": "AgentDescription", "name": "天气 <a>", "did": id, "interfaces": list{obj{"url": "/api.yaml"}}}
}

func TestDescriptionProofHolds(t *testing.T) {
	for _, profile := range []did.Profile{did.E1, did.K1} {
		agent := testenv.Must(did.Create(did.Template{Location: "example.com/a", Profile: profile}))
		other := testenv.Must(did.Create(did.Template{Location: "example.com/b", Profile: profile}))
		proved := testenv.Must(agent.Binding.ProveDescription(marshal(describing(agent.Document.ID())), "example.com", time.Now()))
		for _, host := range []string{"example.com", "EXAMPLE.com:8443"} {
			if err := agent.Document.VerifyDescription(proved, host, time.Now()); err != nil {
				t.Error(err)
			}
		}
		verify := func(old, replacement string) error {
			return agent.Document.VerifyDescription([]byte(strings.Replace(string(proved), old, replacement, 1)), "example.com", time.Now())
		}
		for want, err := range map[string]error{
			"does not match":    verify("/api.yaml", "/other.yaml"),
			"appears twice":     verify("{", `{"name":"b",`),
			"not for copy.test": agent.Document.VerifyDescription(proved, "copy.test", time.Now()),
			"is not of":         other.Document.VerifyDescription(proved, "example.com", time.Now()),
		} {
			if !says(err, want) || !errors.Is(err, did.ErrProof) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestDescriptionProofOptions(t *testing.T) {
	agent := testenv.Must(did.Create(did.Template{Location: "example.com/a"}))
	stranger := testenv.Must(did.Create(did.Template{Location: "example.com/b"})).Binding
	for _, c := range []struct {
		by      did.Credential
		options obj
		want    string
	}{
		{agent.Request, obj{}, "is not a key"},
		{stranger, obj{}, "is not a key"},
		{agent.Binding, obj{"proofPurpose": "keyAgreement"}, "is not a key"},
		{agent.Binding, obj{"domain": "example.com"}, "no challenge"},
		{agent.Binding, obj{"expires": "2020-01-01T00:00:00Z"}, "expired"},
	} {
		options := obj{"type": "Ed25519Signature2020", "proofPurpose": "assertionMethod", "verificationMethod": c.by.ID}
		for name, value := range c.options {
			options = with(options, name, value)
		}
		proved := prove(describing(agent.Document.ID()), options, nil, c.by.Key, b64)
		if err := agent.Document.VerifyDescription(marshal(proved), "example.com", time.Now()); !says(err, c.want) {
			t.Errorf("%v: got %v, want %s", c.options, err, c.want)
		}
	}
}

func TestDescriptionProofForms(t *testing.T) {
	const id = "did:wba:example.com:a"
	der := func(s []byte) string {
		return base64.URLEncoding.EncodeToString(testenv.Must(asn1.Marshal([]*big.Int{new(big.Int).SetBytes(s[:32]), new(big.Int).SetBytes(s[32:])})))
	}
	jwks := map[did.Curve]obj{
		did.Ed25519: {"kty": "OKP", "crv": "Ed25519", "x": b64(edPoint(7))}, did.Secp256k1: ecJWK(did.Secp256k1, k1Point(7)), did.P256: ecJWK(did.P256, p256Point(7)),
	}
	for curve := range jwks {
		key, encodings := fixedKey(curve, 7), []func([]byte) string{b64, func(s []byte) string { return multibase("", s) }}
		doc := testenv.Must(did.ParseDocument(marshal(obj{"id": id, "authentication": list{obj{"id": "#k", "type": "JsonWebKey2020", "publicKeyJwk": jwks[curve]}}})))
		options := obj{"type": "EcdsaSecp256r1Signature2019", "proofPurpose": "assertionMethod", "verificationMethod": id + "#k"}
		text := testenv.Must(jcs.Transform(marshal(with(describing(id), "proof", options))))
		messages := [][]byte{new(sha256.Sum256(text))[:]}
		if curve != did.Ed25519 {
			messages, encodings = append(messages, text), append(encodings, der)
		}
		forms := [][]byte{testenv.Must(did.Credential{ID: id + "#k", Key: key}.ProveDescription(marshal(describing(id)), "", time.Now()))}
		for _, encode := range encodings {
			forms = append(forms, marshal(prove(describing(id), options, nil, key, encode)))
			for _, message := range messages {
				forms = append(forms, marshal(with(describing(id), "proof", with(options, "proofValue", encode(testenv.Must(key.Sign(message)))))))
			}
		}
		for _, form := range forms {
			if err := doc.VerifyDescription(form, "example.com", time.Now()); err != nil {
				t.Errorf("%s: %v", form, err)
			}
			if doc.VerifyDescription([]byte(strings.Replace(string(form), "api.yaml", "x", 1)), "example.com", time.Now()) == nil {
				t.Errorf("%s holds after a change", form)
			}
		}
	}
}

func TestOnlyDescriptionsAreProved(t *testing.T) {
	agent := testenv.Must(did.Create(did.Template{Location: "example.com/a"}))
	own := describing(agent.Document.ID())
	refused := []any{agent.Document, with(own, "type", "Product"), describing("did:wba:example.com:b"), json.RawMessage(`[]`), obj{}}
	for _, member := range []string{"id", "ID", "@id", "verificationMethod", "authentication", "service", "deactivated", "successorDid", "agent_did", "proof"} {
		refused = append(refused, with(own, member, agent.Document.ID()))
	}
	for _, description := range refused {
		if proved, err := agent.Binding.ProveDescription(marshal(description), "", time.Now()); err == nil {
			t.Errorf("proved %s", proved)
		}
	}
}
