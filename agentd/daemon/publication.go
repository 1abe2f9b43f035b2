package daemon

import (
	"path/filepath"
	"slices"
	"strconv"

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
}

func (r *record) editions() (list []agentd.Edition) {
	var rotating rotation
	if r.Rotation != nil {
		rotating = *r.Rotation
	}
	if rotating.Successor == nil || !rotating.Recovered { // a lost key can upload nothing
		list = append(list, agentd.Edition{Document: r.Document, Live: r.Publication.Live})
	}
	if next := rotating.Successor; next != nil {
		list = append(list, agentd.Edition{Document: next.Document, Live: next.Live})
	}
	for _, old := range slices.Backward(r.Retired) {
		list = append(list, agentd.Edition{Document: old.Document, Live: old.Live, Past: old.DID != rotating.From})
	}
	return list
}

// mark sets whether each document is live, on a record that is being updated.
func (r *record) mark(live func(document string, was bool) bool) {
	r.Publication.Live = live(r.Document, r.Publication.Live)
	if r.Rotation != nil && r.Rotation.Successor != nil {
		r.Rotation = new(*r.Rotation)
		next := new(*r.Rotation.Successor)
		next.Live, r.Rotation.Successor = live(next.Document, next.Live), next
	}
	r.Retired = slices.Clone(r.Retired)
	for i, old := range r.Retired {
		r.Retired[i].Live = live(old.Document, old.Live)
	}
}

func (d *Daemon) listEditions(c *call, _ api.Empty) (agentd.Editions, error) {
	e, err := d.edit(c, c.URL.Query().Get("name"))
	if err != nil {
		return agentd.Editions{}, err
	}
	all := agentd.Editions{Documents: e.editions(), Earlier: e.Earlier}
	if seen := e.Publication.Seen; seen != "" && !slices.Contains(e.Earlier, seen) {
		all.Earlier = append(slices.Clip(e.Earlier), seen)
	}
	if handle, ok := e.doc.Handle(); ok {
		generation, status := 1+len(e.Retired), did.HandleActive
		if e.Deactivated {
			generation, status = generation+1, did.HandleRevoked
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
		err = errorf(agentd.CodeConflict, "that is not a current document of %s; another command may have changed it", r.Name)
		r.mark(func(text string, was bool) bool {
			if doc, errParse := did.ParseDocument([]byte(text)); errParse != nil || doc.Digest() != m.Digest {
				return was
			}
			if err = nil; text == r.Document {
				r.Publication.Seen = m.Digest
			}
			return true
		})
		return err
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
