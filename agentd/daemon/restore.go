package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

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
	m.next.Restored = true
	m.next.markBackedUp()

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
	local := m.local
	from := &m.from.record

	shareKey := slices.ContainsFunc(local.Keys, func(k keyRecord) bool { return slices.ContainsFunc(from.Keys, k.same) })
	if !shareKey && local.DID.Stable() == local.DID { // with no fingerprint, a DID can be made twice
		return errorf(agentd.CodeExists,
			"identity %s is %s too, but has other keys; nothing was changed. To replace it, remove it first",
			local.Name, local.DID)
	}

	switch {
	case compareStates(from, local) > 0:
		m.outcome = agentd.RestoreUpdated
	case from.Document == local.Document:
		m.next = *local
		m.outcome = agentd.RestoreSame
	default:
		m.next = *local
		m.outcome = agentd.RestoreKept
	}

	switch {
	case m.next.Publication.target != (target{}):
	case m.outcome == agentd.RestoreSame:
		m.next.Publication = from.Publication
	default: // the place is known, but it was given another document
		m.next.Publication.target = cmp.Or(local.Publication.target, from.Publication.target)
	}

	return nil
}

// compareStates is positive if a is the newer state of one identity, and negative if b is.
// Each machine counts revisions for itself, so that count decides last.
func compareStates(a, b *record) int {
	if order := cmp.Or(prefer(a.withdrew(b), b.withdrew(a)), prefer(a.ended(b.DID), b.ended(a.DID))); order != 0 {
		return order
	}

	if a.Document == b.Document {
		return cmp.Compare(a.Revision, b.Revision)
	}

	var byDocument int
	docA, errA := did.ParseDocument([]byte(a.Document))
	docB, errB := did.ParseDocument([]byte(b.Document))
	if errA == nil && errB == nil {
		byDocument = cmp.Or(
			prefer(slices.Contains(a.Earlier, docB.Digest()), slices.Contains(b.Earlier, docA.Digest())),
			compareDates(a.Publication.Dated, b.Publication.Dated),
			compareDates(dateOf(docA), dateOf(docB)),
		)
	}

	return cmp.Or(byDocument, cmp.Compare(a.Revision, b.Revision), a.changed().Compare(b.changed()))
}

// prefer is positive if only a holds, and negative if only b does.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}

	return -1
}

// compareDates takes a missing date to decide nothing.
func compareDates(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return 0
	}

	return a.Compare(b)
}

// withdrew reports whether r has given up a successor that other still counts on.
func (r *record) withdrew(other *record) bool {
	return slices.ContainsFunc(r.Withdrawn, func(old edition) bool { return other.has(old.DID) })
}

// ended reports whether r knows id as superseded or deactivated.
func (r *record) ended(id did.DID) bool {
	coming := r.Rotation != nil && r.Rotation.To == id

	return r.DID == id && r.Deactivated || r.DID != id && !coming && r.has(id)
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
