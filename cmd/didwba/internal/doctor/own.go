package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// daemonTimeout ends a wait on a frozen daemon.
const daemonTimeout = 10 * time.Second

// Fixes that several steps share.
const (
	fixRestore       = "run 'didwba restore' on a backup"
	fixRestoreStore  = "put the store back as it was, or " + fixRestore
	fixRestartDaemon = "run 'didwba agentd stop', so that the current version starts"
)

// runOwnSteps checks the daemon's chosen identity, from the daemon's socket to the live document.
func (c *checkup) runOwnSteps(ctx context.Context) {
	c.add(stepDaemon, c.checkDaemon(ctx))
	if c.had(Fail, stepDaemon) {
		c.skip(stepIdentity)
		return
	}

	local, outcome := c.checkIdentity(ctx)
	c.add(stepIdentity, outcome)
	if local == nil {
		return
	}

	sample := c.runKeySteps(ctx, local)

	live := c.runFetchSteps(ctx, local.ID())
	if live != nil {
		c.add(stepLive, c.checkLive(local, live, sample))
		c.add(stepPredecessors, c.checkPredecessors(ctx))
		c.add(stepHandle, c.checkClaimedHandle(ctx, live))
	} else {
		c.skip(stepLive, stepPredecessors, stepHandle)
	}

	c.add(stepClock, c.hostClock.verdict())
}

func (c *checkup) checkDaemon(ctx context.Context) verdict {
	description, err := c.contactDaemon(ctx)

	if errors.Is(err, agentd.ErrNotRunning) && c.StartDaemon != nil {
		if err := c.StartDaemon(ctx, c.Daemon); err != nil {
			return failed("%v", err).withFix("run 'didwba agentd run' to see why it does not start")
		}

		description, err = c.contactDaemon(ctx)
	}

	if err == nil {
		return passed("%s", description)
	}

	fault := failed("%v", err)

	switch {
	case errors.Is(err, agentd.ErrNotRunning):
		return fault.withFix("run 'didwba agentd start', or unset DIDWBA_SOCK; " +
			"a grant's socket needs its owner's daemon, and ends with the grant")
	case agentd.CodeOf(err) == agentd.CodeForbidden:
		return fault.withFix("ask the daemon's owner for a grant: 'didwba agentd grant --uid N'")
	default:
		return fault.withFix(
			"check that the socket is a didwba daemon's; if that is frozen, end its process and try again")
	}
}

// contactDaemon describes who answers on the socket. If the socket is a grant's, it sets c.grant.
func (c *checkup) contactDaemon(ctx context.Context) (description string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()

	// This comes first, because a request for the status on a grant's socket is logged as a refusal.
	grant, err := c.Daemon.OwnGrant(ctx)
	if err == nil {
		c.grant = &grant

		return fmt.Sprintf("grant %s, for %s", grant.ID, strings.Join(grant.Allow, ", ")), nil
	}
	if agentd.CodeOf(err) != agentd.CodeNotFound {
		return "", err
	}

	status, err := c.Daemon.Status(ctx)
	if err != nil {
		return "", err
	}

	return fmt.Sprintf("process %d answers at %s", status.PID, status.Socket), nil
}

// checkIdentity sets c.identity. It also returns the local document, or nil if there is none to check.
func (c *checkup) checkIdentity(ctx context.Context) (*did.Document, verdict) {
	identity, err := c.Daemon.Identity(ctx)
	if err != nil && c.grant != nil {
		return nil, failed("%v", err).withFix("use the grant's identity, or ask the owner for a new grant")
	}
	if err != nil {
		return nil, failed("%v", err).withFix("'didwba list' shows the identities")
	}

	local, err := did.ParseDocument([]byte(identity.Document))
	if err != nil {
		return nil, failed("the stored document of %s: %v", identity.Name, err).withFix(fixRestore)
	}

	c.identity = identity

	if local.Deactivated() {
		return local, failed("%s is deactivated, and signs nothing", identity.Name).
			withFix("make a new identity with 'didwba new'")
	}

	if identity.Rotation != nil {
		return local, warned("%s is in an unfinished rotation, at its %s step", identity.Name, identity.Rotation.Step).
			withFix("run 'didwba rotate' again to finish it")
	}

	return local, passed("%s is %s", identity.Name, identity.DID)
}

// daemonFault explains the daemon's refusal to use a key.
func daemonFault(err error) verdict {
	fault := failed("%v", err)

	switch agentd.CodeOf(err) {
	case agentd.CodeLocked, agentd.CodeNeedPassphrase:
		return fault.withFix("the owner runs 'didwba agentd unlock'")
	case agentd.CodeWrongPassphrase:
		return fault.withFix("correct the file that DIDWBA_PASSPHRASE_FILE names, and run 'didwba agentd unlock'")
	case agentd.CodeStoreLocked:
		return fault.withFix("unlock the keyring, for example by logging in to the desktop")
	case agentd.CodeStoreUnreachable:
		return fault.withFix("run 'didwba agentd stop', and try again from your desktop session")
	case agentd.CodeKeyMissing, agentd.CodeNewPassphrase:
		return fault.withFix(fixRestoreStore)
	case agentd.CodeForbidden:
		return fault.withFix("ask the owner for a grant that covers the request")
	case agentd.CodeConflict:
		return fault.withFix("run 'didwba rotate' again to finish")
	case agentd.CodeNotFound:
		return fault.withFix(fixRestartDaemon) // an older daemon lacks the route
	default:
		return fault.withFix("see agentd.log in the home folder")
	}
}
