package daemon

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// A describer signs one kind of description, and refuses any other document.
type describer func(binding did.Credential, id did.DID, members document.Object, host string) ([]byte, error)

func (d *Daemon) describe(sign describer) func(*call, api.Describe) (api.Signed, error) {
	return func(c *call, m api.Describe) (reply api.Signed, _ error) {
		e, err := d.edit(c, m.Identity)
		if err != nil {
			return reply, err
		}
		binding, err := e.binding()
		if err != nil {
			return reply, err
		}
		members := slices.DeleteFunc(document.Lenient[document.Object]([]byte(m.Document)), func(m document.Member) bool {
			return m.Name == "proof" || m.Name == "signatures"
		})
		c.event.Path, c.event.Detail = c.URL.Path, document.Lenient[string](members.Get("name"))
		signed, err := sign(binding, e.DID, members, m.Host)
		if err != nil {
			return reply, errorf(agentd.CodeBadRequest, "%v", err)
		}
		return api.Signed{Document: string(signed)}, nil
	}
}

func signDescription(binding did.Credential, id did.DID, members document.Object, host string) ([]byte, error) {
	if members.Get("did") == nil {
		members = append(members, document.Member{Name: "did", Value: document.Quote(id.String())})
	}
	text, _ := members.MarshalJSON()
	return binding.ProveDescription(text, host, time.Now())
}

// signCard signs once for each reading of what a card's signature covers, since the
// SDKs disagree on that.
func signCard(binding did.Credential, _ did.DID, members document.Object, _ string) ([]byte, error) {
	card, _ := members.MarshalJSON()
	// No token has these members, so no signature of a card can pass for one.
	if !a2a.IsCard(card, false) || slices.ContainsFunc([]string{"iss", "sub", "aud", "exp"}, func(name string) bool { return members.Get(name) != nil }) {
		return nil, errors.New("this is not an agent card")
	}
	payloads, err := a2a.PayloadsToSign(card)
	if err != nil {
		return nil, err
	}
	algorithm := map[did.Curve]string{did.Ed25519: "EdDSA", did.Secp256k1: "ES256K", did.P256: "ES256"}[binding.Key.Public().Curve()]
	header, err := json.Marshal(a2a.SignatureHeader{Algorithm: algorithm, KeyID: binding.ID, Type: "JOSE"})
	if err != nil {
		return nil, err
	}
	protected := base64.RawURLEncoding.EncodeToString(header)
	var signatures []a2a.Signature
	for _, payload := range payloads {
		signature, err := binding.Key.Sign(a2a.SigningInput(protected, payload))
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, a2a.Signature{Protected: protected, Signature: base64.RawURLEncoding.EncodeToString(signature)})
	}
	list, err := json.Marshal(signatures)
	if err != nil {
		return nil, err
	}
	return append(members, document.Member{Name: "signatures", Value: list}).MarshalJSON()
}
