package daemon

import (
	"fmt"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/audit"
)

// A share of the audit log keeps four files. These are the sizes of one file, by the kind of share.
const (
	ownerSignatureFileSize = 16 << 20
	grantSignatureFileSize = 4 << 20
	changeFileSize         = 1 << 20
	refusalFileSize        = 256 << 10
	strangerFileSize       = 32 << 10
)

const (
	// strangerShares bounds the number of strangers' shares, since one user can have thousands of uids.
	strangerShares = 64
	// endedGrantsSize is how many bytes are kept of all the grants that have ended.
	endedGrantsSize = 64 << 20
)

// shareOf returns the part of the audit log that an event goes to. Each caller
// has shares of its own, and a caller's refusals cannot push out what that caller did.
func shareOf(caller peer, event agentd.Event) audit.Share {
	refused := event.Error != ""

	switch {
	case caller.stranger:
		number := max(caller.uid, 0) % strangerShares
		return audit.Share{Name: fmt.Sprint("stranger-", number), FileSize: strangerFileSize}
	case caller.grant != "" && refused:
		return audit.Share{Name: "grant-" + caller.grant + "-refused", FileSize: refusalFileSize}
	case caller.grant != "":
		return audit.Share{Name: "grant-" + caller.grant, FileSize: grantSignatureFileSize}
	case refused:
		return audit.Share{Name: "owner-" + event.Action + "-refused", FileSize: refusalFileSize}
	case event.Action != actionSign:
		return audit.Share{Name: "owner-" + event.Action, FileSize: changeFileSize}
	default:
		// The share of the owner's signatures has no name, so that it continues a log written without shares.
		return audit.Share{FileSize: ownerSignatureFileSize}
	}
}

// retireLogShares bounds what the log keeps of ended grants. The caller holds d.grantsMu.
func (d *Daemon) retireLogShares() {
	inForce := grantIDs(d.state.get().Grants)
	ended := func(share string) bool {
		grantID, isGrantShare := strings.CutPrefix(strings.TrimSuffix(share, "-refused"), "grant-")
		return isGrantShare && !inForce[grantID]
	}

	if err := d.audit.Retire(ended, endedGrantsSize); err != nil {
		d.config.Logger.Warn("cannot tidy the audit log", "error", err)
	}
}
