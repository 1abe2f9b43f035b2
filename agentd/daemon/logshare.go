package daemon

import (
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/audit"
)

// The size of each of a share's four files.
const (
	ownerSignatureFileSize = 16 << 20
	grantSignatureFileSize = 4 << 20
	changeFileSize         = 1 << 20
	refusalFileSize        = 256 << 10
	strangerFileSize       = 32 << 10
)

const (
	// strangerShares bounds the log, since one user can have thousands of uids.
	strangerShares = 64
	// endedGrantsSize is what is kept of all the grants that have ended.
	endedGrantsSize = 64 << 20
)

// shareOf returns the part of the audit log that an event goes to. Each caller
// has its own, and within that refusals cannot push out what was done.
func shareOf(caller peer, e agentd.Event) audit.Share {
	refused := e.Error != ""

	switch {
	case caller.stranger:
		return audit.Share{Name: fmt.Sprint("stranger-", max(caller.uid, 0)%strangerShares), FileSize: strangerFileSize}
	case caller.grant != "" && refused:
		return audit.Share{Name: "grant-" + caller.grant + "-refused", FileSize: refusalFileSize}
	case caller.grant != "":
		return audit.Share{Name: "grant-" + caller.grant, FileSize: grantSignatureFileSize}
	case refused:
		return audit.Share{Name: "owner-" + e.Action + "-refused", FileSize: refusalFileSize}
	case e.Action != actionSign:
		return audit.Share{Name: "owner-" + e.Action, FileSize: changeFileSize}
	default: // this one goes on from a log that was written with no shares
		return audit.Share{FileSize: ownerSignatureFileSize}
	}
}

// retireLogShares bounds what the log keeps of ended grants. It needs d.granting.
func (d *Daemon) retireLogShares() {
	inForce := map[string]bool{}
	for _, grant := range d.state.get().Grants {
		inForce[grant.ID] = true
	}

	ended := func(share string) bool {
		grant, ofGrant := strings.CutPrefix(strings.TrimSuffix(share, "-refused"), "grant-")
		return ofGrant && !inForce[grant]
	}
	if err := d.audit.Retire(ended, endedGrantsSize); err != nil {
		d.config.Logger.Warn("cannot tidy the audit log", "error", err)
	}
}
