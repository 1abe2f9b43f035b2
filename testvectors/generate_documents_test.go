package testvectors

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mr-tron/base58"
)

var (
	created = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	e1DID   = "did:wba:example.com:agents:alice:e1_" + bindingKey.thumbprint()
	k1DID   = "did:wba:example.com:agents:bob:k1_" + k1Key.thumbprint()
)

func with(o obj, name string, value any) obj {
	o = maps.Clone(o)
	o[name] = value
	return o
}

// method publishes k under a fragment that is its name.
func method(id string, k key) obj {
	m := obj{"id": id + "#" + k.name, "controller": id, "type": "Multikey"}
	if k.curve == "Ed25519" {
		return with(m, "publicKeyMultibase", "z"+base58.Encode(append([]byte{0xed, 1}, k.point()...)))
	}
	m["type"] = map[key]string{k1Key: "EcdsaSecp256k1VerificationKey2019", p256Key: "EcdsaSecp256r1VerificationKey2019"}[k]
	return with(m, "publicKeyJwk", k.jwk())
}

// document lets every key authenticate, and the first one assert.
func document(id string, keys ...key) obj {
	var methods, references list
	for _, k := range keys {
		methods, references = append(methods, method(id, k)), append(references, id+"#"+k.name)
	}
	return obj{
		"@context": list{"https://www.w3.org/ns/did/v1", "https://w3id.org/security/data-integrity/v2", "https://w3id.org/security/multikey/v1"},
		"id":       id, "verificationMethod": methods, "authentication": references, "assertionMethod": references[:1],
	}
}

// prove adds a proof of form 'A', 'B' or 'C'.
func prove(doc obj, k key, form rune) obj {
	proof := obj{
		"type": "DataIntegrityProof", "cryptosuite": "eddsa-jcs-2022", "created": created,
		"verificationMethod": doc["id"].(string) + "#" + k.name, "proofPurpose": "assertionMethod",
	}
	if k == k1Key {
		proof["cryptosuite"] = "didwba-jcs-ecdsa-secp256k1-2025"
	}
	hashed := proof
	if form != 'A' {
		hashed = with(proof, "@context", doc["@context"])
	}
	if form == 'B' {
		proof = hashed
	}
	signature := k.sign(slices.Concat(hash(canonical(hashed)), hash(canonical(doc))))
	value := "z" + base58.Encode(signature)
	if form == 'A' {
		value = b64u(signature)
	}
	return with(doc, "proof", with(proof, "proofValue", value))
}

func generateDocuments() (cases []documentCase) {
	add := func(name, expect string, doc obj, usable ...key) {
		c := documentCase{Name: name, DID: doc["id"].(string), Document: canonical(doc), Expect: expect, Authentication: []string{}}
		location := strings.ReplaceAll(c.DID[len("did:wba:"):], ":", "/")
		if !strings.Contains(location, "/") {
			location += "/.well-known"
		}
		c.URL = "https://" + strings.Replace(location, "%3A", ":", 1) + "/did.json"
		for _, k := range usable {
			c.Authentication = append(c.Authentication, c.DID+"#"+k.name)
		}
		cases = append(cases, c)
	}
	formA := func(doc obj) obj { return prove(doc, bindingKey, 'A') }
	e1, k1 := document(e1DID, bindingKey, requestKey), document(k1DID, k1Key)
	onlyRequest, onlyBinding := list{e1DID + "#request"}, list{e1DID + "#binding"}
	retired := with(e1, "deactivated", true)
	const web = "did:web:example.com:dave"

	add("e1", "ok", formA(e1), bindingKey, requestKey)
	add("e1-proof-form-b", "ok", prove(e1, bindingKey, 'B'), bindingKey, requestKey)
	add("e1-proof-form-c", "ok", prove(e1, bindingKey, 'C'), bindingKey, requestKey)
	add("e1-unknown-member", "ok", formA(with(e1, "extra", obj{"\U0001F600": "<&>\u2028", "\uFB33": list{1e21, 0.5}})), bindingKey, requestKey)
	add("e1-request-key-unlisted", "ok", formA(with(e1, "authentication", onlyBinding)), bindingKey)
	add("e1-deactivated", "ok", formA(retired))
	add("e1-superseded", "ok", formA(with(retired, "successorDid", "did:wba:example.com:agents:alice:e1_"+requestKey.thumbprint())))
	add("k1", "ok", prove(k1, k1Key, 'A'), k1Key)
	add("k1-no-proof-second-key", "ok", document(k1DID, k1Key, requestKey), k1Key)
	add("plain", "ok", document("did:wba:example.com%3A8800:carol", k1Key), k1Key)
	add("bare-domain", "ok", document("did:wba:example.com", requestKey), requestKey)
	add("web", "ok", obj{
		"id": web,
		"verificationMethod": list{
			obj{"id": "#x25519", "controller": web, "type": "JsonWebKey2020", "publicKeyJwk": with(bindingKey.jwk(), "crv", "X25519")},
			obj{"id": "#request", "controller": web, "type": "JsonWebKey2020", "publicKeyJwk": requestKey.jwk()},
		},
		"authentication": list{"#x25519", "#dangling", "#request", method(web, p256Key)},
	}, requestKey, p256Key)
	add("web-fingerprint-binds-nothing", "ok", document(web+":e1_"+bindingKey.thumbprint(), requestKey), requestKey)

	add("bad-e1-no-proof", "bad_proof", e1)
	add("bad-e1-edited", "bad_proof", with(formA(e1), "alsoKnownAs", list{web}))
	add("bad-e1-proof-array", "bad_proof", with(e1, "proof", list{formA(e1)["proof"]}))
	add("bad-e1-proved-by-request-key", "bad_proof", prove(with(e1, "assertionMethod", e1["authentication"]), requestKey, 'A'))
	add("bad-e1-binding-key-does-not-assert", "bad_proof", formA(with(e1, "assertionMethod", onlyRequest)))
	add("bad-e1-binding-key-does-not-authenticate", "bad_binding", formA(with(e1, "authentication", onlyRequest)))
	add("bad-e1-fingerprint", "bad_binding", prove(document(e1DID, requestKey), requestKey, 'A'))
	add("bad-k1-fingerprint", "bad_binding", document("did:wba:example.com:agents:bob:k1_"+p256Key.thumbprint(), k1Key))
	add("bad-id-of-another-did", "wrong_id", document("did:wba:example.com:erin", requestKey))
	cases[len(cases)-1].Document = canonical(document("did:wba:other.test:erin", requestKey))
	return cases
}
