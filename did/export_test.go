package did

// The standards' cases are not DID documents, so they enter below ParseDocument.

var Canonical = canonical

func VerifyProof(document []byte, multibase string) error {
	raw, err := decodeMultibase(multibase)
	if err != nil {
		return err
	}
	root := asObject(document)
	return verifyProof(root, asObject(root["proof"]), PublicKey{curve: Ed25519, point: raw[len(ed25519Codec):]})
}

var ErrNotSigningKey = errNotSigningKey
