package daemon

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/didwba/didwba/agentd/internal/agefile"
	"github.com/didwba/didwba/did"
)

// A private key leaves the daemon only in a backup or a recovery file.
// Both are JSON in an age file under a passphrase, and both are made by sealJSON.

// A sealedHeader says what a sealed file holds.
type sealedHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// A secretKey is a private key within a sealed file.
type secretKey struct {
	Curve  did.Curve `json:"curve"`
	Secret []byte    `json:"secret"`
}

func secretKeyOf(key *did.PrivateKey) secretKey {
	return secretKey{Curve: key.Public().Curve(), Secret: key.Secret()}
}

// sealJSON returns content as an age file under a passphrase.
func (d *Daemon) sealJSON(passphrase string, content any) ([]byte, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	defer clear(text)

	return agefile.Seal(text, passphrase, d.config.File.WorkFactor)
}

// unsealJSON decrypts a file into content. The file must have want's format, in that version
// or an earlier one. kind names the file in errors, which quote none of its content.
func unsealJSON(file []byte, passphrase, kind string, want sealedHeader, content any) error {
	text, err := agefile.Unseal(file, passphrase)
	if errors.Is(err, agefile.ErrWrongPassphrase) {
		return fmt.Errorf("wrong passphrase for this %s", kind)
	}
	if err != nil {
		return fmt.Errorf("this is not a whole %s: %w", kind, err)
	}
	defer clear(text)

	errOtherFormat := fmt.Errorf("this age file is not a didwba %s", kind)

	var header sealedHeader
	err = json.Unmarshal(text, &header)
	if err != nil || header.Format != want.Format || header.Version < 1 {
		return errOtherFormat
	}
	if header.Version > want.Version {
		return fmt.Errorf("the %s's format %d is from a newer didwba; this one reads up to %d",
			kind, header.Version, want.Version)
	}

	if err := json.Unmarshal(text, content); err != nil {
		return errOtherFormat
	}

	return nil
}
