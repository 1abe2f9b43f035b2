package daemon

import (
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// public returns an identity as the owner's socket shows it.
func (r *identityRecord) public() agentd.Identity {
	identity := agentd.Identity{
		Name:        r.Name,
		DID:         r.DID,
		Store:       r.Store,
		Created:     r.Created,
		KeyID:       r.RequestKey,
		Document:    r.Document,
		Publication: agentd.Publication(r.Publication.publicationTarget),
		Live:        r.Publication.Live,
		Deactivated: r.Deactivated,
		Switched:    r.Switched,
	}

	for _, predecessor := range r.Retired {
		identity.Predecessors = append(identity.Predecessors, predecessor.DID)
	}
	if r.Rotation != nil {
		identity.Rotation = new(agentd.Rotation(r.Rotation.rotationProgress))
	}

	return identity
}

// isNamed reports whether name is the identity's name or its DID.
func (r *identityRecord) isNamed(name string) bool {
	return strings.EqualFold(r.Name, name) || r.DID.String() == name
}

// hasDID reports whether id is the identity's DID, or was, or is about to be.
func (r *identityRecord) hasDID(id did.DID) bool {
	if r.DID == id {
		return true
	}
	if r.Rotation != nil && (r.Rotation.From == id || r.Rotation.To == id) {
		return true
	}

	return slices.ContainsFunc(r.Retired, func(predecessor documentRecord) bool { return predecessor.DID == id })
}

// key returns the first of the identity's keys that has the DID URL id.
func (r *identityRecord) key(id string) (keyRecord, bool) {
	for _, key := range r.Keys {
		if key.ID == id {
			return key, true
		}
	}

	return keyRecord{}, false
}

// holds reports whether the identity has a method's private key. It compares the key
// itself, since a document from elsewhere may give the same ID to another key.
func (r *identityRecord) holds(method did.Method) bool {
	held, ok := r.key(method.ID)

	return ok && held.Thumbprint == method.Key.Thumbprint()
}

// entryOf returns the place of one of the identity's keys.
func (r *identityRecord) entryOf(key keyRecord) storeEntry {
	return storeEntry{Store: r.Store, Entry: key.Entry}
}

// isSameKey compares two records without their entries, which differ between homes.
func (k keyRecord) isSameKey(other keyRecord) bool {
	return k.ID == other.ID && k.Thumbprint == other.Thumbprint
}

// keysListedIn returns those of keys that a document lists.
func keysListedIn(doc *did.Document, keys []keyRecord) []keyRecord {
	return slices.DeleteFunc(slices.Clone(keys), func(key keyRecord) bool {
		return !slices.ContainsFunc(doc.Methods(), func(method did.Method) bool {
			return method.ID == key.ID && method.Key.Thumbprint() == key.Thumbprint
		})
	})
}

// find returns the identity with a name or a DID. An empty name finds the only identity.
func (s *state) find(name string) (*identityRecord, error) {
	if name == "" && len(s.Identities) == 1 {
		return &s.Identities[0], nil
	}

	for i := range s.Identities {
		if s.Identities[i].isNamed(name) {
			return &s.Identities[i], nil
		}
	}

	switch {
	case len(s.Identities) == 0:
		return nil, errorf(agentd.CodeNotFound, "there is no identity yet; make one with 'didwba new HOST/PATH'")
	case name == "":
		return nil, errorf(agentd.CodeAmbiguous,
			"there are several identities (%s); pick one with --identity or DIDWBA_IDENTITY", s.listNames())
	default:
		return nil, errorf(agentd.CodeNotFound, "no identity is named %.200q; there are: %s", name, s.listNames())
	}
}

// findSame returns the identity of which other is an older or a newer copy, or nil.
func (s *state) findSame(other *identityRecord) *identityRecord {
	for i := range s.Identities {
		identity := &s.Identities[i]
		if identity.hasDID(other.DID) || other.hasDID(identity.DID) {
			return identity
		}
	}

	return nil
}

// firstInStore returns the oldest identity whose keys are in a store, or nil.
func (s *state) firstInStore(store agentd.StoreName) *identityRecord {
	for i := range s.Identities {
		if s.Identities[i].Store == store {
			return &s.Identities[i]
		}
	}

	return nil
}

// heldEntries returns every entry that belongs to an identity.
func (s *state) heldEntries() []storeEntry {
	var entries []storeEntry
	for i := range s.Identities {
		identity := &s.Identities[i]

		entries = append(entries, identity.Copies...)
		for _, key := range identity.Keys {
			entries = append(entries, identity.entryOf(key))
		}
	}

	return entries
}
