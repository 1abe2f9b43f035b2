package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/didwba/didwba/agentd"
)

// An agent is given the folder of its grant's socket, since a restart replaces the
// socket itself. So that folder must not be one of the daemon's own.
//
// A folder that is merely above the daemon's, such as the user's home, is allowed. Nobody
// would hand it to an agent, and an agent of another account needs only the socket's path.

// grantMarker is an empty file that marks a folder as given to an agent. The state is
// not enough: the agent may keep the folder after its grant has ended, and other homes
// cannot know of the grant.
const grantMarker = ".didwba-grant"

// checkGrantFolder refuses a grant's socket whose folder would expose the owner's files or socket.
func (c Config) checkGrantFolder(socket string) error {
	const advice = "the agent is given that folder, so give the socket one of its own"
	folder := filepath.Dir(socket)

	switch {
	case isWithin(folder, c.Home):
		return fmt.Errorf("the socket's folder %s is part of didwba's home; %s", folder, advice)
	case isWithin(folder, c.File.Dir):
		return fmt.Errorf("the socket's folder %s is part of the file store; %s", folder, advice)
	case isSameFolder(folder, filepath.Dir(c.Socket)):
		return fmt.Errorf("the socket's folder %s holds the owner's socket; %s", folder, advice)
	default:
		return nil
	}
}

// checkOwnerFolder refuses an owner's socket that an agent could reach.
func (c Config) checkOwnerFolder(grants []grantRecord) error {
	const advice = "unset DIDWBA_SOCK, or set it to a path in another folder"
	folder := filepath.Dir(c.Socket)

	// The default socket in the home is always allowed, or a misplaced grant could not be revoked.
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

// markGrantFolder makes the grantMarker beside a socket. It ignores a failure,
// since the state still protects the folder while the grant is in force.
func markGrantFolder(socket string) {
	path := filepath.Join(filepath.Dir(socket), grantMarker)

	// O_EXCL follows no link, which an agent could have put there.
	marker, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		marker.Close()
	}
}

// isWithin reports whether path is folder or lies below it, as it is written or
// where its links lead. Neither need exist yet.
func isWithin(path, folder string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}

	isFolder := func(candidate string) bool { return sameFile(candidate, folder) }

	for _, ancestor := range withAncestors(path) {
		if ancestor == folder {
			return true
		}

		target, err := filepath.EvalSymlinks(ancestor)
		if err != nil {
			continue
		}

		if slices.ContainsFunc(withAncestors(target), isFolder) {
			return true
		}
	}

	return false
}

// withAncestors returns a path and each folder above it.
func withAncestors(path string) []string {
	paths := []string{path}
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		paths = append(paths, path)
	}

	return paths
}

// isSameFolder is [sameFile] for folders that need not exist yet.
func isSameFolder(a, b string) bool {
	containEachOther := isWithin(a, b) && isWithin(b, a)

	return containEachOther || sameFile(a, b)
}

// sameFile reports whether two paths lead to one existing file. It sees through links,
// bind mounts and letter case.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)

	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
