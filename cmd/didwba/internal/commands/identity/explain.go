package identity

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
)

// explainPublishing adds the next step and the exit status to a [publish.Publisher]'s error about id.
func explainPublishing(c *cli.Context, err error, id did.DID) error {
	err = appendRemedy(err)

	if refusal, ok := errors.AsType[*publish.HostError](err); ok {
		return explainHostRefusal(err, refusal, id)
	}

	if _, ok := errors.AsType[*publish.CachedError](err); ok {
		return terminal.WithHint(err,
			"the old key signs until you run this again after that time; a lower max-age avoids the wait")
	}

	if _, ok := errors.AsType[*publish.KeyFileError](err); ok {
		return explainKeyFile(err)
	}

	switch {
	case errors.Is(err, publish.ErrNoTarget):
		return cmdline.UsageErrorf(c,
			"name the folder that %s serves with --dir, or its didwba host with --to", id.Host())
	case errors.Is(err, publish.ErrNoFolder):
		return cmdline.UsageErrorf(c, "--exec deploys a folder; name that with --dir")
	case errors.Is(err, publish.ErrBadService), errors.Is(err, publish.ErrBadHandle):
		return cmdline.UsageError(c, err)
	case errors.Is(err, publish.ErrNotLive), errors.Is(err, publish.ErrUnreadable), errors.Is(err, publish.ErrNotHere):
		return terminal.WithHint(err, "%s", advice.ForDocument(err, id))
	}

	hint := regainControlHint(err, id)
	if hint != "" {
		return terminal.WithHint(err, "%s", hint)
	}

	return advice.ForNetwork(err)
}

// appendRemedy completes the messages whose next step is short enough to stand on the same line.
func appendRemedy(err error) error {
	switch {
	case errors.Is(err, publish.ErrOldDaemon):
		return fmt.Errorf("%w; run 'didwba agentd stop', and try again", err)
	case errors.Is(err, publish.ErrURLTaken):
		return fmt.Errorf("%w; to publish over it, add --replace", err)
	case errors.Is(err, publish.ErrFileTaken):
		return fmt.Errorf("%w; check --dir, or move it away first", err)
	case errors.Is(err, publish.ErrNotADocument):
		return fmt.Errorf("%w; move it away first", err)
	default:
		return err
	}
}

// regainControlHint says how to go on when the document was changed from elsewhere, or a key
// is missing. It returns "" for any other error.
func regainControlHint(err error, id did.DID) string {
	const restoreNewer = "restore a backup from the machine that published it"

	// A DID with no fingerprint can take new keys and stay the same.
	noFingerprint := id == id.Stable()
	keyMissing := agentd.CodeOf(err) == agentd.CodeKeyMissing

	switch {
	case errors.Is(err, publish.ErrUnknownVersion) && noFingerprint:
		return restoreNewer + ", or lock that machine out with 'didwba rotate --binding --now'; " +
			"if you have made this DID anew, add --replace"
	case errors.Is(err, publish.ErrUnknownVersion):
		return restoreNewer + ", or go on from that version with new keys: 'didwba rotate --now'"
	case errors.Is(err, publish.ErrEdited):
		return "undo the edit with 'didwba publish --replace', or after a leak 'didwba rotate --now'; " +
			"if it was not yours, someone else can write there"
	case errors.Is(err, publish.ErrUnproved):
		return "someone else may be able to write there; put back the file that didwba wrote, " +
			"or delete this one, and run the command again"
	case errors.Is(err, publish.ErrSuperseded):
		return restoreNewer + ", or use your recovery key: 'didwba rotate --recovery FILE'"
	case errors.Is(err, publish.ErrDeactivated):
		return "make a new identity with 'didwba new'"
	case keyMissing && noFingerprint:
		return "in a folder, 'didwba rotate --binding --now' gives this DID new keys without the old ones"
	case keyMissing:
		return "if you made a recovery key, run 'didwba rotate --recovery FILE'"
	default:
		return ""
	}
}

func explainHostRefusal(err error, refusal *publish.HostError, id did.DID) error {
	if errors.Is(refusal, publish.ErrInviteNeeded) {
		location := strings.TrimPrefix(id.Stable().URL(), "https://")
		location = strings.TrimSuffix(location, "/did.json")

		err = terminal.WithHint(err,
			"its operator makes one with 'didwba host invite %s'; pass it with --invite-file", location)
	}

	if refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden {
		return terminal.WithStatus(err, terminal.ExitRefused)
	}

	return err
}

// explainKeyFile adds the next step to a [publish.KeyFileError].
func explainKeyFile(err error) error {
	return terminal.WithHint(err, "pick another name, or delete it yourself if that key has ended")
}

// isUnfinished reports whether the daemon has recorded the change that err interrupted.
func isUnfinished(err error) bool {
	_, unfinished := errors.AsType[*publish.UnfinishedError](err)

	return unfinished
}
