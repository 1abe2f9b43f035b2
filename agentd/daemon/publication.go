package daemon

import (
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/wire"
)

type publication struct {
	target
	// Live says that the current document has been seen there.
	Live bool `json:"live"`
	// Seen is the digest of the last version that was.
	Seen string `json:"seen,omitempty"`
	// Since is when the current document was first seen.
	Since time.Time `json:"since,omitzero"`
	// Dated is the proof's date of the latest version that is known to have been published.
	Dated time.Time `json:"dated,omitzero"`
}

// target is the stored form of an [agentd.Publication].
type target struct {
	Dir     string `json:"dir,omitempty"`
	Exec    string `json:"exec,omitempty"`
	ExecDir string `json:"exec_dir,omitempty"`
	URL     string `json:"url,omitempty"`
}

// An edition is the document of a DID that is not in force: a coming or a past one.
type edition struct {
	DID      did.DID `json:"did"`
	Document string  `json:"document"`
	Live     bool    `json:"live"`
	// Awaited marks a deactivated document that has never been seen live.
	Awaited bool `json:"awaited,omitempty"`
}

// editions returns the documents in the order in which a didwba host takes them.
func (r *record) editions() (list []agentd.Edition) {
	var rotating rotation
	if r.Rotation != nil {
		rotating = *r.Rotation
	}

	// A successor can change only once its predecessor names it.
	for _, old := range r.Retired {
		if old.Awaited {
			list = append(list, agentd.Edition{Document: old.Document})
		}
	}

	if rotating.Successor == nil || !rotating.Recovered { // a lost key can upload nothing
		list = append(list, agentd.Edition{Document: r.Document, Live: r.Publication.Live})
	}

	if next := rotating.Successor; next != nil {
		list = append(list, agentd.Edition{Document: next.Document, Live: next.Live})
	}

	for _, old := range slices.Backward(r.Retired) {
		if !old.Awaited {
			list = append(list, agentd.Edition{Document: old.Document, Live: old.Live, Past: old.DID != rotating.From})
		}
	}

	for _, old := range r.Withdrawn {
		list = append(list, agentd.Edition{Document: old.Document, Live: old.Live, Past: !old.Awaited, Withdrawn: true})
	}

	return list
}

// allLive reports whether each document of the last change has been seen live.
func (r *record) allLive() bool {
	return !slices.ContainsFunc(r.editions(), func(e agentd.Edition) bool { return !e.Live && !e.Past })
}

// mark sets whether each document is live, on a record that is being updated.
func (r *record) mark(live func(document string, was bool) bool) {
	r.Publication.Live = live(r.Document, r.Publication.Live)

	if r.Rotation != nil && r.Rotation.Successor != nil {
		r.Rotation = new(*r.Rotation)
		r.Rotation.Successor = new(*r.Rotation.Successor)
		r.Rotation.Successor.mark(live)
	}

	r.Retired = slices.Clone(r.Retired)
	for i := range r.Retired {
		r.Retired[i].mark(live)
	}

	r.Withdrawn = slices.Clone(r.Withdrawn)
	for i := range r.Withdrawn {
		r.Withdrawn[i].mark(live)
	}
}

func (e *edition) mark(live func(document string, was bool) bool) {
	e.Live = live(e.Document, e.Live)
	e.Awaited = e.Awaited && !e.Live
}

// confirm records that doc, the current document, is live.
func (r *record) confirm(doc *did.Document) {
	if r.Publication.Seen != doc.Digest() || r.Publication.Since.IsZero() {
		r.Publication.Since = time.Now().UTC()
	}

	r.Publication.Live = true
	r.Publication.Seen = doc.Digest()
	r.Publication.Dated = dateOf(doc)
	r.Restored = false
}

func (d *Daemon) listEditions(c *call, _ api.Empty) (agentd.Editions, error) {
	e, err := d.edit(c, c.URL.Query().Get("name"))
	if err != nil {
		return agentd.Editions{}, err
	}

	published := e.Publication
	all := agentd.Editions{
		Identity:  e.public(),
		Documents: e.editions(),
		Earlier:   e.Earlier,
		Published: published.Dated,
		First:     !published.Live && published.Seen == "" && published.Dated.IsZero() && !e.Restored,
		Restored:  e.Restored,
	}

	if published.Live {
		all.LiveSince = published.Since
	}

	if published.Seen != "" && !slices.Contains(e.Earlier, published.Seen) {
		all.Earlier = append(slices.Clip(e.Earlier), published.Seen)
	}

	if handle, ok := e.doc.Handle(); ok {
		generation := 1 + len(e.Retired)
		status := did.HandleActive

		if e.Deactivated {
			generation++
			status = did.HandleRevoked
		}

		all.Handle = &did.HandleRecord{Handle: handle, DID: e.DID, Status: status, Generation: strconv.Itoa(generation)}
	}

	return all, nil
}

func (d *Daemon) setPublication(c *call, p agentd.Publication) (api.Empty, error) {
	_, errURL := wire.ParseOrigin(p.URL)
	folder := filepath.IsAbs(p.Dir) && p.URL == "" && (p.Exec == "" || filepath.IsAbs(p.ExecDir))
	if host := errURL == nil && p == (agentd.Publication{URL: p.URL}); !folder && !host {
		return api.Empty{}, errorf(agentd.CodeBadRequest, "want an absolute dir, with an absolute exec_dir for any exec, or else only the url of a host")
	}
	return api.Empty{}, d.state.update(func(s *state) error {
		r, err := s.find(c.URL.Query().Get("name"))
		if err == nil && r.Publication.target != target(p) {
			r.Publication.target = target(p)
			r.mark(func(string, bool) bool { return false })
		}
		return err
	})
}

func (d *Daemon) seen(_ *call, m api.Seen) (api.Empty, error) {
	return api.Empty{}, d.state.update(func(s *state) error {
		r, err := s.find(m.Identity)
		if err != nil {
			return err
		}

		var seen *did.Document
		r.mark(func(text string, was bool) bool {
			doc, err := did.ParseDocument([]byte(text))
			if err != nil || doc.Digest() != m.Digest {
				return was
			}

			seen = doc

			return true
		})

		if seen == nil {
			return errorf(agentd.CodeConflict,
				"that is not a current document of %s; another command may have changed it", r.Name)
		}

		if seen.ID() == r.DID {
			r.confirm(seen)
		}

		return nil
	})
}

// signUpload signs for one of the identity's own documents, and for no other.
func (d *Daemon) signUpload(c *call, m agentd.UploadRequest) (reply api.Signature, _ error) {
	r, err := d.state.get().find(m.Identity)
	if err != nil {
		return reply, err
	}
	c.event.Identity, c.event.Detail = r.Name, m.DID.String()
	editions := r.editions()
	i := slices.IndexFunc(editions, func(e agentd.Edition) bool { return did.Inspect([]byte(e.Document)).ID == m.DID.String() })
	if i < 0 {
		return reply, errorf(agentd.CodeNotFound, "%s has no document to publish for that DID", r.Name)
	}
	var signing did.Credential
	if m.Recovery != nil {
		_, signing.Key, err = openRecovery(*m.Recovery)
	} else {
		signing, err = d.credential(c.Context(), r, m.Key)
	}
	if err == nil {
		reply.Signature, err = signing.Key.Sign(hosting.Upload{Document: editions[i].Document, Key: m.Key, Replaces: m.Replaces}.Message())
	}
	return reply, err
}
