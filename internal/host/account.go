package host

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

// An account is all that belongs to one stable path. It is one file, so that an upload changes
// its documents, handles and invite together or not at all.
type account struct {
	fileHeader
	// Invite is the hash of the invite that opened the account.
	Invite string `json:"invite"`
	// Chain holds each DID's document, oldest first. All but the last are superseded.
	Chain []entry `json:"chain"`
	// Announced is nil unless a change of DID is under way.
	Announced *announcement `json:"announced,omitempty"`
	// Abandoned holds the latest successors that were announced and never came into force.
	Abandoned []did.DID `json:"abandoned,omitempty"`
	// Handles holds every handle that the account has ever claimed.
	Handles []handleBinding `json:"handles,omitempty"`
}

// An entry is the stored version of one DID's document.
type entry struct {
	Version  uint64         `json:"version"`
	Updated  time.Time      `json:"updated"`
	Document storedDocument `json:"document"`
}

func (e *entry) stored() hosting.Stored {
	return hosting.Stored{Version: e.Version, Document: string(e.Document.JSON())}
}

// An announcement is a successor whose predecessor does not name it yet.
type announcement struct {
	entry
	// ByRecovery says that a recovery key signed the successor's upload.
	ByRecovery bool `json:"by_recovery,omitempty"`
}

// A handleBinding is a handle's record, as it was last derived from the account's documents.
type handleBinding struct {
	Handle     did.Handle       `json:"handle"`
	DID        did.DID          `json:"did"`
	Status     did.HandleStatus `json:"status"`
	Generation uint64           `json:"generation"`
}

func (b handleBinding) record() did.HandleRecord {
	return did.HandleRecord{
		Handle:     b.Handle,
		DID:        b.DID,
		Status:     b.Status,
		Generation: strconv.FormatUint(b.Generation, 10),
	}
}

// A storedDocument is written as a JSON string, which keeps the document's exact bytes.
type storedDocument struct {
	*did.Document
}

func (d storedDocument) MarshalJSON() ([]byte, error) {
	return json.Marshal(string(d.JSON()))
}

func (d *storedDocument) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}

	doc, err := did.ParseDocument([]byte(text))
	if err != nil {
		return err
	}
	d.Document = doc

	return nil
}

// current returns the entry of the path's current DID.
func (a *account) current() *entry { return &a.Chain[len(a.Chain)-1] }

func (a *account) path() stablePath { return stablePathOf(a.current().Document.ID()) }

// entries returns every document that is served: the chain, and then any announced successor.
func (a *account) entries() []entry {
	if a.Announced == nil {
		return a.Chain
	}

	return append(slices.Clone(a.Chain), a.Announced.entry)
}

// find returns a copy of a DID's entry, or nil.
func (a *account) find(id did.DID) *entry {
	for _, stored := range a.entries() {
		if stored.Document.ID() == id {
			return &stored
		}
	}

	return nil
}

// isAnnounced reports whether id is the announced successor.
func (a *account) isAnnounced(id did.DID) bool {
	return a.Announced != nil && a.Announced.Document.ID() == id
}

// bindingOf returns the record of a handle that the account has claimed.
func (a *account) bindingOf(handle did.Handle) handleBinding {
	i := slices.IndexFunc(a.Handles, func(binding handleBinding) bool { return binding.Handle == handle })

	return a.Handles[i]
}

// clone returns a copy that an upload can change while readers use the original.
func (a *account) clone() *account {
	clone := *a
	clone.Chain = slices.Clone(a.Chain)
	clone.Abandoned = slices.Clone(a.Abandoned)
	clone.Handles = slices.Clone(a.Handles)

	return &clone
}

// abandonSuccessor gives up the announced successor, if there is one.
func (a *account) abandonSuccessor() {
	if a.Announced == nil {
		return
	}

	a.Abandoned = append(a.Abandoned, a.Announced.Document.ID())
	a.Announced = nil

	if len(a.Abandoned) > maxAbandoned {
		a.Abandoned = a.Abandoned[len(a.Abandoned)-maxAbandoned:]
	}
}

// updateHandles derives each handle's record from the current document. A record that changes
// gets the next generation.
func (a *account) updateHandles() {
	doc := a.current().Document.Document

	for i := range a.Handles {
		binding := &a.Handles[i]

		status := handleStatus(doc, binding.Handle)
		if binding.DID == doc.ID() && binding.Status == status {
			continue
		}

		binding.DID = doc.ID()
		binding.Status = status
		binding.Generation++
	}
}

// handleStatus returns the status of a handle whose account has doc as its current document.
func handleStatus(doc *did.Document, handle did.Handle) did.HandleStatus {
	named, _ := doc.Handle()

	switch {
	case doc.Deactivated():
		return did.HandleRevoked
	case named == handle:
		return did.HandleActive
	default:
		return did.HandleSuspended
	}
}
