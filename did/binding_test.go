package did_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestKnownFingerprint(t *testing.T) {
	methods := inspectMethods(method("Multikey", "Multibase", "z6Mkk8HzVpDddKLmZ6Bzpxe3xyCGEqFuCTRTFkXZktTuDoqD")).Document.Methods()
	if got := methods[0].Key.Thumbprint(); got != fp {
		t.Errorf("got %s, want %s", got, fp)
	}
}

func TestBindingAndProofs(t *testing.T) {
	key, other, k1Key := fixedKey(did.Ed25519, 1), fixedKey(did.Ed25519, 2), fixedKey(did.Secp256k1, 1)
	b58 := func(signature []byte) string { return multibase("", signature) }
	context := list{"https://www.w3.org/ns/did/v1"}
	e1 := obj{
		"@context": context, "id": plainDID + ":e1_" + key.Public().Thumbprint(), "unknown": list{"<&>\u2028", 1e21},
		"verificationMethod": list{edMethod("#a", 1), edMethod("#b", 2)},
		"authentication":     list{"#a", "#b"}, "assertionMethod": list{"#a", "#b"},
	}
	k1 := obj{
		"id":             plainDID + ":k1_" + k1Key.Public().Thumbprint(),
		"authentication": list{edMethod("#b", 2), method(k1Type, "Jwk", ecJWK(did.Secp256k1, k1Point(1)))},
	}
	byA := obj{"type": "DataIntegrityProof", "cryptosuite": "eddsa-jcs-2022", "verificationMethod": "#a", "proofPurpose": "assertionMethod"}
	byB := with(byA, "verificationMethod", "#b")
	byK := with(with(byA, "verificationMethod", "#k"), "cryptosuite", "didwba-jcs-ecdsa-secp256k1-2025")
	formA := func(doc obj) obj { return prove(doc, byA, nil, key, b64) }
	startsWithZ := formA(e1)
	for n := 0; !strings.HasPrefix(startsWithZ["proof"].(obj)["proofValue"].(string), "z"); n++ {
		startsWithZ = formA(with(e1, "n", n))
	}
	retired := with(e1, "deactivated", true)
	stringContext := with(e1, "@context", context[0])

	for name, c := range map[string]struct {
		doc  obj
		keys string
		err  error
	}{
		"form A":                    {formA(e1), "#a#b", nil},
		"form A that starts with z": {startsWithZ, "#a#b", nil},
		"form B":                    {prove(e1, with(byA, "@context", context), nil, key, b58), "#a#b", nil},
		"form B, no context":        {prove(e1, byA, nil, key, b58), "#a#b", nil},
		"form B, string context":    {prove(stringContext, with(byA, "@context", context[0]), nil, key, b58), "#a#b", nil},
		"form C":                    {prove(e1, byA, obj{"@context": context}, key, b58), "#a#b", nil},
		"another context":           {prove(e1, with(byA, "@context", list{"x"}), nil, key, b58), "", did.ErrProof},
		"no proof":                  {e1, "", did.ErrProof},
		"proof array":               {with(e1, "proof", list{formA(e1)["proof"]}), "", did.ErrProof},
		"unknown member edited":     {with(formA(e1), "unknown", 1), "", did.ErrProof},
		"option edited":             {with(e1, "proof", with(formA(e1)["proof"].(obj), "domain", "x")), "", did.ErrProof},
		"proved by another key":     {prove(e1, byB, nil, other, b64), "", did.ErrProof},
		"wrong purpose":             {prove(e1, with(byA, "proofPurpose", "authentication"), nil, key, b64), "", did.ErrProof},
		"unknown suite":             {prove(e1, with(byA, "cryptosuite", "eddsa-rdfc-2022"), nil, key, b64), "", did.ErrProof},
		"suite of another curve":    {prove(e1, with(byK, "verificationMethod", "#a"), nil, key, b64), "", did.ErrProof},
		"key does not assert":       {formA(with(e1, "assertionMethod", list{"#b"})), "", did.ErrProof},
		"key does not authenticate": {formA(with(e1, "authentication", list{"#b"})), "", did.ErrBinding},
		"wrong fingerprint":         {formA(with(e1, "id", plainDID+":e1_"+fp)), "", did.ErrBinding},
		"k1 naming an Ed25519 key":  {formA(with(e1, "id", plainDID+":k1_"+key.Public().Thumbprint())), "", did.ErrBinding},
		"did:web binds nothing":     {with(e1, "id", "did:web:example.com:al:e1_"+fp), "#a#b", nil},
		"plain ignores its proof":   {with(formA(e1), "id", plainDID), "#a#b", nil},
		"k1":                        {prove(k1, byK, nil, k1Key, b64), "#k", nil},
		"k1, no proof":              {k1, "#k", nil},
		"k1, old proof":             {prove(k1, obj{"type": "EcdsaSecp256k1Signature2019", "verificationMethod": "#k"}, nil, k1Key, b64), "#k", nil},
		"k1, edited":                {with(prove(k1, byK, nil, k1Key, b64), "x", 1), "", did.ErrProof},
		"k1, proved by another key": {prove(k1, byB, nil, other, b64), "", did.ErrProof},
		"k1, wrong fingerprint":     {with(k1, "id", plainDID+":k1_"+fp), "", did.ErrBinding},
		"deactivated":               {formA(retired), "", nil},
		"deactivated, no proof":     {retired, "", nil},
		"deactivated, recovery key": {prove(retired, with(byA, "verificationMethod", "#old"), nil, other, b64), "", nil},
		"deactivated, bad proof":    {with(formA(e1), "deactivated", true), "", did.ErrProof},
		"deactivated, key gone":     {with(retired, "verificationMethod", nil), "", did.ErrBinding},
		"revived":                   {with(formA(retired), "deactivated", false), "", did.ErrProof},
	} {
		if doc, err := did.ParseDocument(marshal(c.doc)); !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, want %v", name, err, c.err)
		} else if err == nil && fragments(doc) != c.keys {
			t.Errorf("%s: got keys %q, want %q", name, fragments(doc), c.keys)
		}
	}
}

func TestSuccessorNeedsDeactivation(t *testing.T) {
	for _, deactivated := range []bool{true, false} {
		doc := testenv.Must(did.ParseDocument(marshal(obj{"id": plainDID, "deactivated": deactivated, "successorDid": plainDID + "2"})))
		if next, ok := doc.Successor(); doc.Deactivated() != deactivated || ok != deactivated || ok && next.String() != plainDID+"2" {
			t.Errorf("deactivated %t: successor %q", deactivated, next)
		}
	}
}
