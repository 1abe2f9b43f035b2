package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

const (
	backupFormat  = "didwba-backup"
	backupVersion = 1
)

// A backupFile is the content of a backup's age file.
type backupFile struct {
	sealedHeader
	Identities []backupIdentity `json:"identities"`
}

// A backupIdentity is an identity's record with its private keys, and without their places in a store.
type backupIdentity struct {
	identityRecord
	Secrets map[string]secretKey `json:"secrets"` // by thumbprint
}

func (d *Daemon) handleBackup(call *apiCall, request agentd.BackupRequest) (agentd.Backup, error) {
	current := d.state.get()
	identities := current.Identities

	// With no identity at all, find gives the error that says so.
	if request.Identity != "" || len(identities) == 0 {
		named, err := current.find(request.Identity)
		if err != nil {
			return agentd.Backup{}, err
		}

		identities = []identityRecord{*named}
		call.event.Identity = named.Name
	}

	if strings.TrimSpace(request.Passphrase) == "" {
		return agentd.Backup{}, errorf(agentd.CodeBadRequest, "a backup needs a passphrase")
	}

	if err := d.markEmergenciesBackedUp(identities); err != nil {
		return agentd.Backup{}, err
	}

	content := backupFile{sealedHeader: sealedHeader{Format: backupFormat, Version: backupVersion}}
	var names []string
	for _, identity := range identities {
		saved, err := d.withSecrets(call.Context(), &identity)
		if err != nil {
			return agentd.Backup{}, err
		}

		content.Identities = append(content.Identities, saved)
		names = append(names, identity.Name)
	}
	call.event.Detail = strings.Join(names, " ")

	file, err := d.sealJSON(request.Passphrase, content)
	if err != nil {
		return agentd.Backup{}, err
	}
	if len(file) > agentd.MaxBackupSize {
		return agentd.Backup{}, errorf(agentd.CodeBadRequest,
			"the backup would be larger than %d MiB; make one for each identity", agentd.MaxBackupSize>>20)
	}

	return agentd.Backup{File: file, Identities: names}, nil
}

// withSecrets loads all of an identity's keys, and returns the identity as a backup holds it.
func (d *Daemon) withSecrets(ctx context.Context, identity *identityRecord) (backupIdentity, error) {
	saved := backupIdentity{identityRecord: *identity, Secrets: map[string]secretKey{}}
	saved.Store = ""
	saved.Keys = nil
	saved.Copies = nil

	for _, key := range identity.Keys {
		private, err := d.keys.load(ctx, identity, key)
		if err != nil {
			return backupIdentity{}, err
		}

		saved.Keys = append(saved.Keys, keyRecord{ID: key.ID, Thumbprint: key.Thumbprint})
		saved.Secrets[key.Thumbprint] = secretKeyOf(private)
	}

	return saved, nil
}

// markEmergenciesBackedUp marks the rotations after a leak whose keys are about to leave this machine.
// A further leak then gets new keys, since it may be the leak of this backup.
func (d *Daemon) markEmergenciesBackedUp(identities []identityRecord) error {
	for _, identity := range identities {
		if identity.Rotation == nil || !identity.Rotation.Now {
			continue
		}

		err := d.state.update(func(next *state) error {
			if current := next.findSame(&identity); current != nil {
				current.markBackedUp()
			}

			return nil
		})
		if err != nil {
			return err
		}
	}

	return nil
}

// markBackedUp marks any rotation under way. It changes a copy, since snapshots share the original.
func (r *identityRecord) markBackedUp() {
	if r.Rotation != nil {
		r.Rotation = new(*r.Rotation)
		r.Rotation.BackedUp = true
	}
}

// openBackup decrypts a backup, and checks each of its identities.
func openBackup(file []byte, passphrase string) (*backupFile, error) {
	backup := &backupFile{}
	want := sealedHeader{Format: backupFormat, Version: backupVersion}
	if err := unsealJSON(file, passphrase, "backup", want, backup); err != nil {
		return nil, err
	}

	for i := range backup.Identities {
		if err := backup.Identities[i].check(); err != nil {
			return nil, fmt.Errorf("identity %d of the backup is damaged: %w", i+1, err)
		}
	}

	return backup, nil
}

func (b *backupIdentity) check() error {
	doc, err := did.ParseDocument([]byte(b.Document))
	if err != nil {
		return err
	}

	// Only an identity in the middle of a rotation may be without a request key.
	_, hasRequestKey := b.key(b.RequestKey)
	lacksRequestKey := !hasRequestKey && b.Rotation == nil
	if lacksRequestKey || doc.ID() != b.DID {
		return errors.New("its document or its request key is not its own")
	}

	for _, key := range b.Keys {
		if b.privateKey(key) == nil {
			return fmt.Errorf("it lacks the key %.200q", key.ID)
		}
	}

	return nil
}

// privateKey returns the private key for a record, or nil if the backup lacks it.
func (b *backupIdentity) privateKey(want keyRecord) *did.PrivateKey {
	saved := b.Secrets[want.Thumbprint]

	key, err := did.NewPrivateKey(saved.Curve, saved.Secret)
	if err != nil || key.Public().Thumbprint() != want.Thumbprint {
		return nil
	}

	return key
}
