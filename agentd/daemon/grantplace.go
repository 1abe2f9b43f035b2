package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/didwba/didwba/agentd"
)

// An agent is given the folder of its grant's socket, since a restart replaces
// the socket itself. So that folder must not be one of the daemon's own. A folder
// further up, such as the user's home, is not refused: nobody takes it for the
// agent's, and an agent of another account needs only the socket's path.

// grantMarker is an empty file that says that a folder has been given to an agent.
// The agent may still have it when the grant has ended, and other homes cannot
// know of the grant.
const grantMarker = ".didwba-grant"

// checkGrantPlace refuses a grant's socket whose folder exposes the owner.
func (c Config) checkGrantPlace(socket string) error {
	const advice = "the agent is given that folder, so give the socket one of its own"
	folder := filepath.Dir(socket)

	switch {
	case isWithin(folder, c.Home):
		return fmt.Errorf("the socket's folder %s is part of didwba's home; %s", folder, advice)
	case isWithin(folder, c.File.Dir):
		return fmt.Errorf("the socket's folder %s is part of the file store; %s", folder, advice)
	case isSameFolder(folder, filepath.Dir(c.Socket)):
		return fmt.Errorf("the socket's folder %s holds the owner's socket; %s", folder, advice)
	}

	return nil
}

// checkOwnerPlace refuses an owner's socket that an agent could reach.
func (c Config) checkOwnerPlace(grants []grantRecord) error {
	const advice = "unset DIDWBA_SOCK, or set it to a path in another folder"
	folder := filepath.Dir(c.Socket)

	// The home's own socket always serves, or a misplaced grant could not be revoked.
	isDefault := sameFile(folder, c.Home) && filepath.Base(c.Socket) == filepath.Base(agentd.SocketIn(c.Home))
	if isDefault {
		return nil
	}

	for _, grant := range grants {
		if isSameFolder(folder, filepath.Dir(grant.Socket)) {
			return fmt.Errorf("the owner's socket cannot be %s, where the agent of grant %s would reach it; %s",
				c.Socket, grant.ID, advice)
		}
	}

	marker := filepath.Join(folder, grantMarker)
	if _, err := os.Lstat(marker); err == nil {
		return fmt.Errorf("the owner's socket cannot be %s, since that folder has held a grant's; %s "+
			"(or delete %s, if no agent has that folder any more)", c.Socket, advice, marker)
	}

	return nil
}

// markGrantFolder does what it can. The grants in force are known without it.
func markGrantFolder(socket string) {
	// O_EXCL follows no link, which an agent could have put there.
	path := filepath.Join(filepath.Dir(socket), grantMarker)
	marker, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		marker.Close()
	}
}

// isWithin reports whether path is folder or lies below it, as it is written or
// where its links lead. It need not exist yet.
func isWithin(path, folder string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}

	for _, step := range lineage(path) {
		if step == folder {
			return true // even if it is yet to be made
		}

		target, err := filepath.EvalSymlinks(step)
		if err != nil {
			continue
		}
		if slices.ContainsFunc(lineage(target), func(above string) bool { return sameFile(above, folder) }) {
			return true
		}
	}

	return false
}

// lineage returns a path and each folder above it.
func lineage(path string) []string {
	steps := []string{path}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		steps = append(steps, path)
	}

	return steps
}

// isSameFolder is also true of a folder that is yet to be made.
func isSameFolder(a, b string) bool {
	return isWithin(a, b) && isWithin(b, a) || sameFile(a, b)
}

// sameFile sees through links, bind mounts and letter case.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)

	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
