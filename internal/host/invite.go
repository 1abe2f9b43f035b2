package host

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

// ErrPath is wrapped by the error of [Invite] for text that names no path.
var ErrPath = errors.New("invalid path")

// An Invitation lets one identity take one stable path.
type Invitation struct {
	Secret  string    `json:"invite"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// An invite is an [Invitation] as it is stored, under the hash of its secret.
type invite struct {
	fileHeader
	stablePath
	// Spelling is the path in the invited letter case. Format 1 has none, and means the lower case.
	Spelling string `json:"spelling,omitempty"`
	// DID is the stable DID, if the operator named one. That fixes the method too.
	DID     did.DID   `json:"did,omitzero"`
	Expires time.Time `json:"expires"`
}

// Invite makes an invite in the data folder dir, and withdraws any earlier one for the same path.
// Only the spelling that is given is admitted.
//
// path is a path on the first origin, such as agents/alice, or / for the bare domain.
// It may also be a whole location, or a DID.
func Invite(dir, path string, lifetime time.Duration) (Invitation, error) {
	made, err := parseInvite(path)
	if err != nil {
		return Invitation{}, err
	}

	data := folder(dir)

	hostList, err := data.prepare()
	if err != nil {
		return Invitation{}, err
	}

	firstHost := hostList.firstHost()
	invited := made.withDefaultHost(firstHost)

	if err := data.checkAvailable(invited, hostList); err != nil {
		return Invitation{}, err
	}

	if err := data.withdrawInvites(invited, firstHost); err != nil {
		return Invitation{}, err
	}

	secret := "didwba-invite-" + rand.Text()
	made.Expires = time.Now().Add(lifetime).UTC().Truncate(time.Second)

	if err := writeFile(data.inviteFile(digest(secret)), made); err != nil {
		return Invitation{}, fmt.Errorf("storing the invite: %w", err)
	}

	return Invitation{Secret: secret, Path: made.location(firstHost), Expires: made.Expires}, nil
}

// checkAvailable refuses a path that is on a host which is not served, or that has an account.
func (f folder) checkAvailable(path stablePath, hostList manifest) error {
	if len(hostList.Hosts) > 0 && !slices.Contains(hostList.Hosts, path.Host) {
		return fmt.Errorf("this host serves %s, not %s; start it with that --origin first, "+
			"or put / before a path that has a dot", strings.Join(hostList.Hosts, " and "), path.Host)
	}

	_, err := os.Stat(f.accountFile(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	return fmt.Errorf("%s is taken, and a path is never given out again; choose another", path)
}

// withdrawInvites removes the invites for a path, and all that have expired.
func (f folder) withdrawInvites(path stablePath, firstHost string) error {
	invites, err := f.readInvites()
	if err != nil {
		return err
	}

	for hash, earlier := range invites {
		samePath := earlier.withDefaultHost(firstHost) == path
		expired := time.Now().After(earlier.Expires)
		if !samePath && !expired {
			continue
		}

		if err := f.removeInvite(hash); err != nil {
			return err
		}
	}

	return nil
}

// parseInvite reads what an invite is for: a path, a location or a DID.
func parseInvite(text string) (invite, error) {
	text = strings.TrimSpace(text)

	id, err := parseInvitedDID(text)
	if err != nil {
		return invite{}, fmt.Errorf("%w %.300q: %w", ErrPath, text, err)
	}

	parsed := invite{
		fileHeader: fileHeader{Format: inviteFormat},
		stablePath: stablePathOf(id),
		Spelling:   spelledPath(id),
	}

	if err := parsed.check(); err != nil {
		return invite{}, fmt.Errorf("%w %.300q: %w", ErrPath, text, err)
	}

	if !namesHost(text) {
		parsed.Host = ""
	}

	if strings.HasPrefix(text, "did:") {
		parsed.DID = id.Stable()
	}

	return parsed, nil
}

// namesHost reports whether text is more than a path. That is so if its first segment has a dot
// or a colon, or is localhost.
func namesHost(text string) bool {
	firstSegment, _, _ := strings.Cut(text, "/")

	return strings.ContainsAny(firstSegment, ".:") || strings.EqualFold(firstSegment, "localhost")
}

// parseInvitedDID returns the DID that text stands for. For a bare path its host is a placeholder.
func parseInvitedDID(text string) (did.DID, error) {
	switch {
	case text == "":
		return did.DID{}, errors.New("the path is empty; write / for the bare domain")
	case strings.HasPrefix(text, "did:"):
		return did.Parse(text)
	case namesHost(text):
		return did.FromURL(text)
	}

	id, err := did.FromURL("host.invalid/" + strings.TrimPrefix(text, "/"))
	if err != nil {
		return did.DID{}, innermostCause(err) // the outer errors would quote the placeholder
	}

	return id, nil
}

// innermostCause unwraps errors of the form "kind: cause" down to the last cause.
func innermostCause(err error) error {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			return err
		}

		causes := joined.Unwrap()
		err = causes[len(causes)-1]
	}
}

// location returns the invited host and path, in the invited letter case.
func (i invite) location(firstHost string) string {
	invited := i.withDefaultHost(firstHost)
	if i.Spelling == "" {
		return invited.String()
	}

	return formatLocation(invited.Host, i.Spelling)
}

// checkAdmits refuses a DID that is not on the invited path, or is not written as it was invited.
// Policies compare DIDs as text, so another spelling could slip past a rule that names the path.
func (i invite) checkAdmits(id did.DID, firstHost string) error {
	path := stablePathOf(id)
	if i.withDefaultHost(firstHost) != path {
		return forbidden(codeInvite, "the invite is for %s, not %s", i.location(firstHost), path)
	}

	invited := i.DID
	written := id.Stable().String()

	if invited.IsZero() {
		var err error

		invited, err = did.FromURL(i.location(firstHost))
		if err != nil {
			return err
		}

		// An invite for a path names no method, so it admits did:web too. A policy denies a path under both.
		if id.Profile() == did.Web {
			written = "did:wba:" + strings.TrimPrefix(written, "did:web:")
		}
	}

	if written != invited.String() {
		return forbidden(codeInvite, "the invite is for %s, spelled exactly so, and not for %s; "+
			"make the identity there, or ask the operator for another invite", invited, id.Stable())
	}

	return nil
}
