package publish

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Target is a folder that a web server serves, or a didwba host. What it leaves out is taken
// from the target that the daemon remembers.
type Target struct {
	// Dir is the web root of the identity's host. A folder other than the remembered one
	// does not inherit the remembered deploy command.
	Dir string

	// Exec is a shell command that deploys the folder after each write. It runs in the working
	// folder that the program had at [New], with DIDWBA_WEBROOT and DIDWBA_DID set.
	// The daemon remembers it and backups contain it, so it must hold no secret.
	Exec string

	// ForgetExec drops the remembered deploy command.
	ForgetExec bool

	// URL is the origin of a didwba host, in place of Dir.
	URL string

	// execDir is the folder in which Exec runs.
	execDir string
}

// normalize checks the target, and makes it independent of the working folder.
func (t Target) normalize() (Target, error) {
	if t.Dir != "" && t.URL != "" {
		return Target{}, errors.New("publish: the target has both Dir and URL")
	}

	if t.Exec != "" && t.ForgetExec {
		return Target{}, errors.New("publish: the target has both Exec and ForgetExec")
	}

	if t.URL != "" {
		origin, err := wire.ParseOrigin(t.URL)
		if err != nil {
			return Target{}, fmt.Errorf("publish: the target's URL: %w", err)
		}
		t.URL = origin.String()
	}

	if t.Dir != "" {
		dir, err := filepath.Abs(t.Dir)
		if err != nil {
			return Target{}, err
		}
		t.Dir = dir
	}

	if t.Exec != "" {
		workingDir, err := filepath.Abs(".")
		if err != nil {
			return Target{}, err
		}
		t.execDir = workingDir
	}

	return t, nil
}

// merge fills in what t leaves out from the remembered target. The result may be zero.
func (t Target) merge(remembered agentd.Publication) (agentd.Publication, error) {
	merged := remembered

	switch {
	case t.URL != "":
		merged = agentd.Publication{URL: t.URL}
	case t.Dir != "" && t.Dir != remembered.Dir:
		// Another folder's command would not deploy this one.
		merged = agentd.Publication{Dir: t.Dir}
	}

	if t.Exec == "" && !t.ForgetExec {
		return merged, nil
	}

	if merged.Dir == "" {
		return agentd.Publication{}, ErrNoFolder
	}

	merged.Exec = t.Exec
	merged.ExecDir = t.execDir

	return merged, nil
}

// A store reads and writes documents at a target. It is a [folderStore] or a [hostStore].
type store interface {
	// get returns the text that is stored for id, or nil, and the place where it looked.
	get(ctx context.Context, id did.DID) (text []byte, place string, err error)

	put(ctx context.Context, doc *did.Document) error

	// withdraw ends a successor that never came into force. doc is its deactivated document.
	withdraw(ctx context.Context, doc *did.Document) error

	// straySuccessors returns the active documents, other than id's own, that claim to succeed
	// id or one of its predecessors.
	straySuccessors(id did.DID, predecessors []did.DID) []*did.Document

	// deploy follows the last put. handle may be nil.
	deploy(ctx context.Context, id did.DID, handle *did.HandleRecord) error
}

// openStore returns a store that has read nothing yet.
func (op *operation) openStore() store {
	if op.target.URL != "" {
		return &hostStore{op: op, fetched: map[did.DID]hostedDocument{}}
	}

	return folderStore{op: op}
}
