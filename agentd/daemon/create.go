package daemon

import (
	"cmp"
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A newIdentity is an identity that has been made or imported, and is yet to be stored.
type newIdentity struct {
	name  string           // empty for the default
	store agentd.StoreName // empty for the default
	doc   *did.Document
	keys  []did.Credential // The first signs requests.
}

func (d *Daemon) handleCreate(call *apiCall, request agentd.CreateRequest) (agentd.Identity, error) {
	made, err := did.Create(did.Template{
		Location: request.Location,
		Profile:  request.Profile,
		W3CProof: request.W3CProof,
	})
	if err != nil {
		return agentd.Identity{}, badRequest(err)
	}

	// Some profiles have one key for both roles.
	keys := slices.Compact([]did.Credential{made.Request, made.Binding})

	return d.addIdentity(call, newIdentity{name: request.Name, store: request.Store, doc: made.Document, keys: keys})
}

// addIdentity stores an identity and its keys. It never replaces another identity.
func (d *Daemon) addIdentity(call *apiCall, added newIdentity) (agentd.Identity, error) {
	record := identityRecord{
		DID:        added.doc.ID(),
		Store:      cmp.Or(added.store, d.config.DefaultStore),
		Created:    time.Now().UTC().Truncate(time.Second),
		Document:   string(added.doc.JSON()),
		RequestKey: added.keys[0].ID,
	}

	// The commit checks the name again. Checking now spares the user a needless prompt for a passphrase.
	if _, err := d.state.get().nameFor(record.DID, added.name); err != nil {
		return agentd.Identity{}, err
	}

	var keys []newKey
	for _, credential := range added.keys {
		key := planKey(record.Store, credential)
		keys = append(keys, key)
		record.Keys = append(record.Keys, key.record())
	}

	err := d.commit(call.Context(), keys, func(next *state) (err error) {
		record.Name, err = next.nameFor(record.DID, added.name)
		if err != nil {
			return err
		}

		next.Identities = append(next.Identities, record)

		return nil
	})

	call.event.Identity = record.Name
	call.event.Detail = record.DID.String()

	return record.public(), err
}
