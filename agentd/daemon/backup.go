package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

const (
	actionBackup  = "backup"
	backupFormat  = "didwba-backup"
	backupVersion = 1
)

// An archive is what a backup's age file holds.
type archive struct {
	sealedHeader
	Identities []archived `json:"identities"`
}

// An archived is an identity as the state has it, less where its keys were stored.
type archived struct {
	record
	Secrets map[string]archivedKey `json:"secrets"` // by thumbprint
}

type archivedKey struct {
	Curve  did.Curve `json:"curve"`
	Secret []byte    `json:"secret"`
}

func (d *Daemon) backup(c *call, m agentd.BackupRequest) (b agentd.Backup, err error) {
	s := d.state.get()
	records := s.Identities
	if m.Identity != "" || len(records) == 0 {
		r, err := s.find(m.Identity)
		if err != nil {
			return b, err
		}
		records, c.event.Identity = []record{*r}, r.Name
	}
	if strings.TrimSpace(m.Passphrase) == "" {
		return b, errorf(agentd.CodeBadRequest, "a backup needs a passphrase")
	}

	if err := d.noteBackup(records); err != nil {
		return b, err
	}

	a := archive{sealedHeader: sealedHeader{backupFormat, backupVersion}}
	for _, r := range records {
		one := archived{record: r, Secrets: map[string]archivedKey{}}
		one.Store, one.Keys, one.Copies = "", nil, nil
		for _, k := range r.Keys {
			key, err := d.keys.load(c.Context(), &r, k)
			if err != nil {
				return b, err
			}
			one.Keys = append(one.Keys, keyRecord{ID: k.ID, Thumbprint: k.Thumbprint})
			one.Secrets[k.Thumbprint] = archivedKey{key.Public().Curve(), key.Secret()}
		}
		a.Identities, b.Identities = append(a.Identities, one), append(b.Identities, r.Name)
	}
	c.event.Detail = strings.Join(b.Identities, " ")
	text, err := json.Marshal(a) //nolint:gosec // encrypted on the next line
	if err != nil {
		return b, err
	}
	defer clear(text)
	if b.File, err = keystore.Seal(text, m.Passphrase, d.config.File.WorkFactor); len(b.File) > agentd.MaxBackupSize {
		return agentd.Backup{}, errorf(agentd.CodeBadRequest, "the backup would be larger than %d MiB; make one for each identity", agentd.MaxBackupSize>>20)
	}
	return b, err
}

// noteBackup marks the emergency rotations under way, whose keys are about to leave this machine.
// A further leak then gets new keys, since it may be the leak of this backup.
func (d *Daemon) noteBackup(records []record) error {
	for _, saved := range records {
		if saved.Rotation == nil || !saved.Rotation.Now {
			continue
		}

		err := d.state.update(func(s *state) error {
			if current := s.sameAs(&saved); current != nil {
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

func (r *record) markBackedUp() {
	if r.Rotation != nil {
		r.Rotation = new(*r.Rotation)
		r.Rotation.BackedUp = true
	}
}

// A sealedHeader says what an age file holds.
type sealedHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// openSealed decrypts a file of a known format. Its errors quote none of it.
func openSealed(file []byte, passphrase, what string, known sealedHeader, content any) error {
	text, err := keystore.Unseal(file, passphrase)
	if errors.Is(err, keystore.ErrWrongPassphrase) {
		return fmt.Errorf("wrong passphrase for this %s", what)
	} else if err != nil {
		return fmt.Errorf("this is not a whole %s: %w", what, err)
	}
	defer clear(text)
	var header sealedHeader
	ours := json.Unmarshal(text, &header) == nil && header.Format == known.Format && header.Version >= 1
	switch {
	case ours && header.Version > known.Version:
		return fmt.Errorf("the %s's format %d is from a newer didwba; this one reads up to %d", what, header.Version, known.Version)
	case !ours || json.Unmarshal(text, content) != nil:
		return fmt.Errorf("this age file is not a didwba %s", what)
	}
	return nil
}

func openArchive(file []byte, passphrase string) (*archive, error) {
	a := &archive{}
	if err := openSealed(file, passphrase, "backup", sealedHeader{backupFormat, backupVersion}, a); err != nil {
		return nil, err
	}
	for i := range a.Identities {
		if err := a.Identities[i].check(); err != nil {
			return nil, fmt.Errorf("identity %d of the backup is damaged: %w", i+1, err)
		}
	}
	return a, nil
}

func (a *archived) check() error {
	doc, err := did.ParseDocument([]byte(a.Document))
	if err != nil {
		return err
	}
	if _, ok := a.key(a.RequestKey); !ok && a.Rotation == nil || doc.ID() != a.DID {
		return errors.New("its document or its request key is not its own")
	}
	for _, k := range a.Keys {
		if a.secret(k) == nil {
			return fmt.Errorf("it lacks the key %.200q", k.ID)
		}
	}
	return nil
}

// secret returns a key, or nil if the backup lacks it.
func (a *archived) secret(k keyRecord) *did.PrivateKey {
	stored := a.Secrets[k.Thumbprint]
	key, err := did.NewPrivateKey(stored.Curve, stored.Secret)
	if err != nil || key.Public().Thumbprint() != k.Thumbprint {
		return nil
	}
	return key
}
