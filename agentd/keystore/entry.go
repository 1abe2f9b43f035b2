package keystore

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
)

// Both stores keep a key as the text "didwba-key-1:CURVE:SECRET". It is ASCII,
// because Windows may reinterpret anything else.
const (
	entryPrefix  = "didwba-key-"
	entryVersion = entryPrefix + "1"
)

func encodeEntry(key *did.PrivateKey) string {
	secret := base64.RawURLEncoding.EncodeToString(key.Secret())

	return entryVersion + ":" + string(key.Public().Curve()) + ":" + secret
}

func decodeEntry(text string) (*did.PrivateKey, error) {
	// The error has no cause, because a cause could quote the secret.
	errDamaged := fmt.Errorf("%w: it is damaged", ErrDamaged)

	version, rest, _ := strings.Cut(text, ":")
	if !strings.HasPrefix(version, entryPrefix) {
		return nil, errDamaged
	}
	if version != entryVersion {
		return nil, errors.New("the stored key was written by a newer didwba")
	}

	curve, encoded, _ := strings.Cut(rest, ":")
	secret, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, errDamaged
	}

	key, err := did.NewPrivateKey(did.Curve(curve), secret)
	if err != nil {
		return nil, errDamaged
	}

	return key, nil
}

// checkEntryName keeps a name from reaching outside the store, as a path could.
func checkEntryName(entry string) error {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

	if entry == "" || strings.Trim(entry, allowed) != "" {
		return fmt.Errorf("bad entry name %q", entry)
	}

	return nil
}
