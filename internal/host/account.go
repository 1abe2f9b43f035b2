package host

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

// An account is all that belongs to one stable path. It is one file, so that an
// upload changes its documents, handles and invite together or not at all.
type account struct {
	header
	// Invite is the hash of the invite that opened it.
	Invite string `json:"invite"`
	// Chain holds each DID's document, oldest first. All but the last are superseded.
	Chain     []entry       `json:"chain"`
	Announced *announcement `json:"announced,omitempty"`
	// Abandoned holds the latest successors that were announced in vain.
	Abandoned []did.DID `json:"abandoned,omitempty"`
	Handles   []binding `json:"handles,omitempty"`
}

// An entry is the stored version of one DID's document.
type entry struct {
	Version  uint64    `json:"version"`
	Updated  time.Time `json:"updated"`
	Document document  `json:"document"`
}

// An announcement is a successor whose predecessor does not name it yet.
type announcement struct {
	entry
	ByRecovery bool `json:"by_recovery,omitempty"`
}

// A binding is a handle's record as last derived.
type binding struct {
	Handle     did.Handle       `json:"handle"`
	DID        did.DID          `json:"did"`
	Status     did.HandleStatus `json:"status"`
	Generation uint64           `json:"generation"`
}

// A document is stored as a string, which keeps its bytes.
type document struct{ *did.Document }

func (d document) MarshalJSON() ([]byte, error) { return json.Marshal(string(d.JSON())) }

func (d *document) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err = json.Unmarshal(data, &text); err == nil {
		d.Document, err = did.ParseDocument([]byte(text))
	}
	return err
}

func (e *entry) stored() hosting.Stored {
	return hosting.Stored{Version: e.Version, Document: string(e.Document.JSON())}
}

func (b binding) record() did.HandleRecord {
	return did.HandleRecord{Handle: b.Handle, DID: b.DID, Status: b.Status, Generation: strconv.FormatUint(b.Generation, 10)}
}

// head returns the entry of the path's current DID.
func (a *account) head() *entry { return &a.Chain[len(a.Chain)-1] }

func (a *account) place() place { return placeOf(a.head().Document.ID()) }

// entries returns every document that is served.
func (a *account) entries() []entry {
	if a.Announced == nil {
		return a.Chain
	}
	return append(slices.Clip(a.Chain), a.Announced.entry)
}

func (a *account) find(id did.DID) *entry {
	for _, e := range a.entries() {
		if e.Document.ID() == id {
			return &e
		}
	}
	return nil
}

func (a *account) binding(handle did.Handle) binding {
	return a.Handles[slices.IndexFunc(a.Handles, func(b binding) bool { return b.Handle == handle })]
}

func (a *account) clone() *account {
	next := *a
	next.Chain, next.Abandoned, next.Handles = slices.Clone(a.Chain), slices.Clone(a.Abandoned), slices.Clone(a.Handles)
	return &next
}

// abandon gives up the announced successor, if there is one.
func (a *account) abandon() {
	if a.Announced != nil {
		a.Abandoned = append(a.Abandoned, a.Announced.Document.ID())
		a.Abandoned, a.Announced = a.Abandoned[max(0, len(a.Abandoned)-maxAbandoned):], nil
	}
}

// rebind derives each handle's record from the current document.
func (a *account) rebind() {
	doc := a.head().Document
	claimed, _ := doc.Handle()
	for i, b := range a.Handles {
		status := did.HandleSuspended
		if doc.Deactivated() {
			status = did.HandleRevoked
		} else if b.Handle == claimed {
			status = did.HandleActive
		}
		if b.DID != doc.ID() || b.Status != status {
			a.Handles[i] = binding{b.Handle, doc.ID(), status, b.Generation + 1}
		}
	}
}
