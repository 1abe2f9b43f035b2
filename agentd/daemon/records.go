package daemon

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// A record is one identity, as state.json has it.
type record struct {
	Name    string           `json:"name"`
	DID     did.DID          `json:"did"`
	Store   agentd.StoreName `json:"store,omitempty"`
	Created time.Time        `json:"created"`
	// Revision and Updated rise with each change to the document or the keys.
	Revision    int         `json:"revision,omitempty"`
	Updated     time.Time   `json:"updated,omitzero"`
	Document    string      `json:"document"` // a string keeps its bytes
	Keys        []keyRecord `json:"keys"`
	RequestKey  string      `json:"request_key"` // the ID of one of Keys
	Publication publication `json:"publication,omitzero"`
	// Earlier holds the digests of the last versions of its documents.
	Earlier     []string  `json:"earlier,omitempty"`
	Deactivated bool      `json:"deactivated,omitempty"`
	Rotation    *rotation `json:"rotation,omitempty"`
	Switched    time.Time `json:"switched,omitzero"`
	// Retired holds its predecessors' last documents, oldest first.
	Retired []edition `json:"retired,omitempty"`
	// Withdrawn holds the deactivated documents of successors that never came into force.
	Withdrawn []edition `json:"withdrawn,omitempty"`
	// Restored says that it is from a backup, and has not been seen live since.
	Restored bool `json:"restored,omitempty"`
	// Copies are entries that a restore left behind. They go with the identity.
	Copies []slot `json:"copies,omitempty"`
}

func (k keyRecord) same(other keyRecord) bool {
	return k.ID == other.ID && k.Thumbprint == other.Thumbprint
}

func (r *record) key(id string) (keyRecord, bool) {
	if i := slices.IndexFunc(r.Keys, func(k keyRecord) bool { return k.ID == id }); i >= 0 {
		return r.Keys[i], true
	}
	return keyRecord{}, false
}

func (r *record) changed() time.Time { return cmp.Or(r.Updated, r.Created) }

func (r *record) isNamed(name string) bool {
	return strings.EqualFold(r.Name, name) || r.DID.String() == name
}

// sameAs returns the identity that other is a copy of, older or newer, or nil.
func (s *state) sameAs(other *record) *record {
	if i := slices.IndexFunc(s.Identities, func(r record) bool { return r.has(other.DID) || other.has(r.DID) }); i >= 0 {
		return &s.Identities[i]
	}
	return nil
}

// has reports whether id is the identity's DID, or was, or is about to be.
func (r *record) has(id did.DID) bool {
	return r.DID == id || r.Rotation != nil && (r.Rotation.From == id || r.Rotation.To == id) ||
		slices.ContainsFunc(r.Retired, func(old edition) bool { return old.DID == id })
}

func (r *record) public() agentd.Identity {
	identity := agentd.Identity{
		Name: r.Name, DID: r.DID, Store: r.Store, Created: r.Created, KeyID: r.RequestKey, Document: r.Document,
		Publication: agentd.Publication(r.Publication.target), Live: r.Publication.Live, Deactivated: r.Deactivated, Switched: r.Switched,
	}
	for _, old := range r.Retired {
		identity.Predecessors = append(identity.Predecessors, old.DID)
	}
	if r.Rotation != nil {
		identity.Rotation = new(agentd.Rotation(r.Rotation.progress))
	}
	return identity
}

// find returns the identity with a name or a DID, or the only one for "".
func (s *state) find(name string) (*record, error) {
	if name == "" && len(s.Identities) == 1 {
		return &s.Identities[0], nil
	}
	for i := range s.Identities {
		if r := &s.Identities[i]; r.isNamed(name) {
			return r, nil
		}
	}
	switch {
	case len(s.Identities) == 0:
		return nil, errorf(agentd.CodeNotFound, "there is no identity yet; make one with 'didwba new HOST/PATH'")
	case name == "":
		return nil, errorf(agentd.CodeAmbiguous, "there are several identities (%s); pick one with --identity or DIDWBA_IDENTITY", s.names())
	}
	return nil, errorf(agentd.CodeNotFound, "no identity is named %.200q; there are: %s", name, s.names())
}

func (s *state) names() string {
	var names []string
	for i := range s.Identities {
		if i == 10 {
			return strings.Join(names, ", ") + ", ..."
		}
		names = append(names, s.Identities[i].Name)
	}
	return strings.Join(names, ", ")
}
