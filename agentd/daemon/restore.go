package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
)

// A merge is the plan for one identity of a backup.
type merge struct {
	from    *archived
	local   *record // nil if it is not here
	next    record
	keys    []newKey
	outcome agentd.RestoreOutcome
	notes   []string
}

func (d *Daemon) restore(c *call, m agentd.RestoreRequest) ([]agentd.Restored, error) {
	a, err := openArchive(m.File, m.Passphrase)
	if err != nil {
		return nil, errorf(agentd.CodeBadRequest, "%v; nothing was changed", err)
	}
	merges, keys := make([]*merge, len(a.Identities)), []newKey{}
	for i := range a.Identities {
		if merges[i], err = d.plan(c.Context(), &a.Identities[i], m.Store); err != nil {
			return nil, err
		}
		keys = append(keys, merges[i].keys...)
	}
	results, names := []agentd.Restored{}, []string{}
	err = d.commit(c.Context(), keys, func(s *state) error {
		for _, one := range merges {
			if err := one.apply(s); err != nil {
				return err
			}
			r := &one.next
			results = append(results, agentd.Restored{Name: r.Name, DID: r.DID, Store: r.Store, Outcome: one.outcome, Notes: one.notes})
			names = append(names, r.Name)
		}
		return nil
	})
	c.event.Detail = strings.Join(names, " ")
	return results, err
}

// plan picks the newer state, and a source and a place for each of its keys.
func (d *Daemon) plan(ctx context.Context, from *archived, store agentd.StoreName) (*merge, error) {
	m := &merge{from: from, local: d.state.get().sameAs(&from.record), next: from.record, outcome: agentd.RestoreAdded}
	m.next.Store, m.next.Copies = cmp.Or(store, d.config.DefaultStore), nil
	wanted := from.Keys
	if m.local != nil {
		if err := m.choose(); err != nil {
			return nil, err
		}
		m.next.Name, m.next.Copies, m.next.Store = m.local.Name, slices.Clone(m.local.Copies), cmp.Or(store, m.local.Store)
		wanted = m.bothKeys()
		if m.next.Store != m.local.Store {
			m.notes = append(m.notes, fmt.Sprintf("its keys are now in the %s store; the %s store keeps a copy until the identity is removed", m.next.Store, m.local.Store))
		}
	}
	if exec := m.next.Publication.Exec; exec != "" && (m.local == nil || m.local.Publication.Exec != exec) {
		m.notes = append(m.notes, fmt.Sprintf("publishing it will run %q", exec))
	}
	m.next.Keys = nil
	for _, k := range wanted {
		if err := d.planKey(ctx, m, k); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// choose sets next to the newer of the two states.
func (m *merge) choose() error {
	local, from := m.local, &m.from.record
	shareKey := slices.ContainsFunc(local.Keys, func(k keyRecord) bool { return slices.ContainsFunc(from.Keys, k.same) })
	if !shareKey && local.DID.Stable() == local.DID { // with no fingerprint, a DID can be made twice
		return errorf(agentd.CodeExists, "identity %s is %s too, but has other keys; nothing was changed. To replace it, remove it first", local.Name, local.DID)
	}
	// A recovered identity counts its revisions afresh, so what is final comes first.
	order := cmp.Or(cmp.Compare(from.ended(local.DID), local.ended(from.DID)), cmp.Compare(from.Revision, local.Revision), from.changed().Compare(local.changed()))
	switch {
	case from.Document == local.Document && from.Revision <= local.Revision:
		m.next, m.outcome = *local, agentd.RestoreSame
	case order > 0:
		m.outcome = agentd.RestoreUpdated
	default:
		m.next, m.outcome = *local, agentd.RestoreKept
	}
	switch {
	case m.next.Publication != (publication{}):
	case m.outcome == agentd.RestoreSame:
		m.next.Publication = from.Publication
	default: // the place is known, but it was given another document
		m.next.Publication.target = cmp.Or(local.Publication.target, from.Publication.target)
	}
	return nil
}

// ended is 1 if r knows id as superseded or deactivated, and otherwise 0.
func (r *record) ended(id did.DID) int {
	coming := r.Rotation != nil && r.Rotation.To == id
	if r.DID == id && r.Deactivated || r.DID != id && !coming && r.has(id) {
		return 1
	}
	return 0
}

// bothKeys returns every local key, and those of the backup that are still of use.
// The newer state's come first, since an ID may have passed to another key.
func (m *merge) bothKeys() (keys []keyRecord) {
	var listed []keyRecord
	if doc, err := did.ParseDocument([]byte(m.next.Document)); err == nil {
		for _, method := range doc.Methods() {
			listed = append(listed, keyRecord{ID: method.ID, Thumbprint: method.Key.Thumbprint()})
		}
	}
	inUse := slices.DeleteFunc(slices.Clone(m.from.Keys), func(k keyRecord) bool { return !slices.ContainsFunc(listed, k.same) })
	for _, k := range slices.Concat(m.next.Keys, inUse, m.local.Keys) {
		if i := slices.IndexFunc(m.local.Keys, k.same); i >= 0 {
			k = m.local.Keys[i]
		}
		if !slices.ContainsFunc(keys, k.same) {
			keys = append(keys, k)
		}
	}
	return keys
}

// planKey leaves a key where it is if it loads from the right store.
func (d *Daemon) planKey(ctx context.Context, m *merge, k keyRecord) error {
	key := m.from.secret(k)
	if m.local != nil && slices.Contains(m.local.Keys, k) {
		moving := m.next.Store != m.local.Store
		if key == nil || !moving {
			loaded, err := d.keys.load(ctx, m.local, k)
			lost := errors.Is(err, keystore.ErrMissing) || errors.Is(err, keystore.ErrDamaged)
			switch {
			case err == nil && !moving:
				m.next.Keys = append(m.next.Keys, k)
				return nil
			case err == nil:
				key = loaded
			case lost && key != nil:
				m.notes = append(m.notes, "put back the lost key "+k.ID)
			case lost: // which must not keep the others from coming back
				m.notes = append(m.notes, "the key "+k.ID+" is lost, and this backup lacks it too")
				m.next.Keys = append(m.next.Keys, k)
				if moving {
					m.next.Copies = append(m.next.Copies, slot{m.local.Store, k.Entry})
				}
				return nil
			default:
				return err
			}
		}
		m.next.Copies = append(m.next.Copies, slot{m.local.Store, k.Entry}) // a restore deletes nothing
	}
	stored, entry := place(m.next.Store, did.Credential{ID: k.ID, Key: key})
	m.next.Keys, m.keys = append(m.next.Keys, stored), append(m.keys, entry)
	return nil
}

// apply carries the plan out, if the state is still the one that it was made for.
func (m *merge) apply(s *state) (err error) {
	current := s.sameAs(&m.from.record)
	if !reflect.DeepEqual(current, m.local) {
		return errorf(agentd.CodeExists, "identity %s changed during the restore; nothing was restored, so run it again", m.from.Name)
	}
	if current != nil {
		*current = m.next
		return nil
	}
	name := s.freeName(m.from.Name)
	if m.next.Name, err = s.nameFor(m.next.DID, name); err != nil {
		return err
	}
	if name != m.from.Name {
		m.notes = append(m.notes, fmt.Sprintf("it was named %s, which another identity here is", m.from.Name))
	}
	s.Identities = append(s.Identities, m.next)
	return nil
}
