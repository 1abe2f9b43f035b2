package daemon

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A restorePlan says what a restore will do with one identity of a backup.
type restorePlan struct {
	backup *backupIdentity
	local  *identityRecord // the same identity in the state, or nil

	result  identityRecord // the record that the state will have
	newKeys []newKey
	outcome agentd.RestoreOutcome
	notes   []string // for the user
}

// handleRestore plans each identity of a backup, and then carries out all plans in one commit.
func (d *Daemon) handleRestore(call *apiCall, request agentd.RestoreRequest) ([]agentd.Restored, error) {
	backup, err := openBackup(request.File, request.Passphrase)
	if err != nil {
		return nil, errorf(agentd.CodeBadRequest, "%v; nothing was changed", err)
	}

	var plans []*restorePlan
	var newKeys []newKey
	for i := range backup.Identities {
		plan, err := d.planRestore(call.Context(), &backup.Identities[i], request.Store)
		if err != nil {
			return nil, err
		}

		plans = append(plans, plan)
		newKeys = append(newKeys, plan.newKeys...)
	}

	err = d.commit(call.Context(), newKeys, func(next *state) error {
		for _, plan := range plans {
			if err := plan.applyTo(next); err != nil {
				return err
			}
		}

		return nil
	})
	if err != nil {
		return nil, err
	}

	restored := []agentd.Restored{}
	var names []string
	for _, plan := range plans {
		restored = append(restored, plan.report())
		names = append(names, plan.result.Name)
	}
	call.event.Detail = strings.Join(names, " ")

	return restored, nil
}

// planRestore picks the newer record, and a source and a place for each of its keys. store may be empty.
func (d *Daemon) planRestore(
	ctx context.Context, backup *backupIdentity, store agentd.StoreName,
) (*restorePlan, error) {
	plan := &restorePlan{
		backup:  backup,
		local:   d.state.get().findSame(&backup.identityRecord),
		result:  backup.identityRecord,
		outcome: agentd.RestoreAdded,
	}
	plan.result.Store = cmp.Or(store, d.config.DefaultStore)
	plan.result.Copies = nil
	plan.result.Restored = true
	plan.result.markBackedUp()

	wanted := backup.Keys
	if plan.local != nil {
		if err := plan.mergeWithLocal(store); err != nil {
			return nil, err
		}

		wanted = plan.mergedKeys()
	}

	// A backup can bring in a shell command, which the user must hear of.
	command := plan.result.Publication.Exec
	isKnownCommand := plan.local != nil && plan.local.Publication.Exec == command
	if command != "" && !isKnownCommand {
		plan.notef("publishing it will run %q", command)
	}

	plan.result.Keys = nil
	for _, key := range wanted {
		if err := plan.addKey(ctx, d.keys, key); err != nil {
			return nil, err
		}
	}

	return plan, nil
}

func (p *restorePlan) notef(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// mergeWithLocal makes the result the newer of the two records, under the local name.
// Its keys go to store, or stay in the local store if that is empty.
func (p *restorePlan) mergeWithLocal(store agentd.StoreName) error {
	local := p.local
	backup := &p.backup.identityRecord

	// A DID with no fingerprint can be made twice. With no key in common, these are two identities.
	sharesKey := slices.ContainsFunc(local.Keys, func(key keyRecord) bool {
		return slices.ContainsFunc(backup.Keys, key.isSameKey)
	})
	if !sharesKey && !hasFingerprint(local.DID) {
		return errorf(agentd.CodeExists,
			"identity %s is %s too, but has other keys; nothing was changed. To replace it, remove it first",
			local.Name, local.DID)
	}

	switch {
	case compareRecords(backup, local) > 0:
		p.outcome = agentd.RestoreUpdated
	case backup.Document == local.Document:
		p.outcome = agentd.RestoreSame
		p.result = *local
	default:
		p.outcome = agentd.RestoreKept
		p.result = *local
	}

	if p.result.Publication.publicationTarget == (publicationTarget{}) {
		p.inheritPublication()
	}

	p.result.Name = local.Name
	p.result.Copies = slices.Clone(local.Copies)
	p.result.Store = cmp.Or(store, local.Store)
	if p.changesStore() {
		p.notef("its keys are now in the %s store; the %s store keeps a copy until the identity is removed",
			p.result.Store, local.Store)
	}

	return nil
}

// inheritPublication gives a result with no place of publication that of the other record.
func (p *restorePlan) inheritPublication() {
	if p.outcome == agentd.RestoreSame {
		p.result.Publication = p.backup.Publication
		return
	}

	// What the other record saw live was another document, so only the place is taken.
	p.result.Publication.publicationTarget = cmp.Or(
		p.local.Publication.publicationTarget,
		p.backup.Publication.publicationTarget,
	)
}

func (p *restorePlan) changesStore() bool {
	return p.result.Store != p.local.Store
}

// mergedKeys returns every local key, and those keys of the backup that are still of use.
// The newer record's keys come first, since an ID may have passed to another key.
func (p *restorePlan) mergedKeys() []keyRecord {
	var stillListed []keyRecord
	if doc, err := did.ParseDocument([]byte(p.result.Document)); err == nil {
		stillListed = keysListedIn(doc, p.backup.Keys)
	}

	var merged []keyRecord
	for _, key := range slices.Concat(p.result.Keys, stillListed, p.local.Keys) {
		// The local record of a key is the one that has its entry.
		if i := slices.IndexFunc(p.local.Keys, key.isSameKey); i >= 0 {
			key = p.local.Keys[i]
		}

		if !slices.ContainsFunc(merged, key.isSameKey) {
			merged = append(merged, key)
		}
	}

	return merged
}

// addKey adds one key to the result. A key that loads from the right store stays where it is.
func (p *restorePlan) addKey(ctx context.Context, keys *keychain, key keyRecord) error {
	fromBackup := p.backup.privateKey(key)

	isLocal := p.local != nil && slices.Contains(p.local.Keys, key)
	if !isLocal {
		p.storeAnew(key, fromBackup)
		return nil
	}

	// If the backup has the key, the old store is not read, since that store may be what was lost.
	if p.changesStore() && fromBackup != nil {
		p.replaceEntry(key, fromBackup)
		return nil
	}

	fromStore, err := keys.load(ctx, p.local, key)
	switch {
	case err == nil && p.changesStore():
		p.replaceEntry(key, fromStore)
	case err == nil:
		p.result.Keys = append(p.result.Keys, key)
	case !isKeyLost(err):
		return err
	case fromBackup != nil:
		p.notef("put back the lost key %s", key.ID)
		p.replaceEntry(key, fromBackup)
	default:
		// One lost key must not keep the others from coming back.
		p.notef("the key %s is lost, and this backup lacks it too", key.ID)
		p.result.Keys = append(p.result.Keys, key)
		if p.changesStore() {
			p.keepOldEntry(key)
		}
	}

	return nil
}

// storeAnew gives a key a new entry in the result's store.
func (p *restorePlan) storeAnew(key keyRecord, private *did.PrivateKey) {
	planned := planKey(p.result.Store, did.Credential{ID: key.ID, Key: private})
	p.newKeys = append(p.newKeys, planned)
	p.result.Keys = append(p.result.Keys, planned.record())
}

// replaceEntry is storeAnew for a key that has a local entry.
func (p *restorePlan) replaceEntry(key keyRecord, private *did.PrivateKey) {
	p.keepOldEntry(key)
	p.storeAnew(key, private)
}

// keepOldEntry keeps a key's local entry from being swept, since a restore deletes nothing.
func (p *restorePlan) keepOldEntry(key keyRecord) {
	p.result.Copies = append(p.result.Copies, p.local.entryOf(key))
}

// applyTo carries the plan out, if the identity is still as it was when the plan was made.
func (p *restorePlan) applyTo(next *state) error {
	current := next.findSame(&p.backup.identityRecord)
	if !reflect.DeepEqual(current, p.local) {
		return errorf(agentd.CodeExists,
			"identity %s changed during the restore; nothing was restored, so run it again", p.backup.Name)
	}

	if current != nil {
		*current = p.result
		return nil
	}

	freeName := next.freeName(p.backup.Name)
	name, err := next.nameFor(p.result.DID, freeName)
	if err != nil {
		return err
	}
	if freeName != p.backup.Name {
		p.notef("it was named %s, which another identity here is", p.backup.Name)
	}

	p.result.Name = name
	next.Identities = append(next.Identities, p.result)

	return nil
}

func (p *restorePlan) report() agentd.Restored {
	return agentd.Restored{
		Name:    p.result.Name,
		DID:     p.result.DID,
		Store:   p.result.Store,
		Outcome: p.outcome,
		Notes:   p.notes,
	}
}
