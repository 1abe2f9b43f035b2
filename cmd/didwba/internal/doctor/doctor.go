// Package doctor finds out, step by step, why an identity does not work. Fill in a [Doctor], and call
// [Doctor.Own], [Doctor.DID], [Doctor.Handle] or [Doctor.Server]. A checkup changes nothing, and
// prompts for nothing.
//
// Verdicts come from the code that does the real work: the daemon, the resolver and the signing
// transport. The doctor's other queries only explain those verdicts.
package doctor

import (
	"context"
	"net/netip"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/wire"
)

// A Status is the outcome of a [Step]. Only [Fail] counts against a [Report].
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
	Skip Status = "skip"
)

// The names of the steps.
const (
	stepDaemon       = "daemon"
	stepIdentity     = "identity"
	stepStore        = "store"
	stepKeys         = "keys"
	stepSignature    = "signature"
	stepDNS          = "dns"
	stepTLS          = "tls"
	stepHTTP         = "http"
	stepDocument     = "document"
	stepProof        = "proof"
	stepHeaders      = "headers"
	stepLive         = "live"
	stepPredecessors = "predecessors"
	stepChain        = "chain"
	stepHandle       = "handle"
	stepClock        = "clock"
	stepServer       = "server"
	stepServerClock  = "server-clock"
)

// A Step is one check. Its texts may quote a stranger.
type Step struct {
	Name   string `json:"step"`
	Status Status `json:"status"`
	Seen   string `json:"seen"`
	Fix    string `json:"fix,omitempty"`
}

// A Report is the steps in the order in which they ran.
type Report struct {
	OK    bool   `json:"ok"`
	Steps []Step `json:"steps"`
}

// Failed names the steps that failed.
func (r Report) Failed() []string {
	var names []string

	for _, step := range r.Steps {
		if step.Status == Fail {
			names = append(names, step.Name)
		}
	}

	return names
}

// A Doctor holds what a checkup may use.
type Doctor struct {
	// Daemon is needed by [Doctor.Own] and [Doctor.Server].
	Daemon *agentd.Client
	// StartDaemon, if set, is called when no daemon is running.
	StartDaemon func(context.Context, *agentd.Client) error
	// Network says which certificates and private hosts are trusted.
	Network guard.Config
	// DNSServer, if set, is asked in place of the system's.
	DNSServer netip.AddrPort
	// OnStep, if set, is told each step as it ends.
	OnStep func(Step)
}

// Own checks the daemon's chosen identity.
func (d Doctor) Own(ctx context.Context) Report {
	checkup := d.newCheckup()
	checkup.runOwnSteps(ctx)

	return checkup.report()
}

// DID checks someone else's identity, as a verifier would see it.
func (d Doctor) DID(ctx context.Context, id did.DID) Report {
	checkup := d.newCheckup()

	live := checkup.runFetchSteps(ctx, id)
	if live != nil {
		checkup.add(stepChain, checkup.checkChain(ctx, live))
		checkup.add(stepHandle, checkup.checkClaimedHandle(ctx, live))
	}

	// This machine does not sign for that DID, so its clock cannot be the fault.
	checkup.add(stepClock, checkup.hostClock.verdict().atMostWarning())

	return checkup.report()
}

// Handle checks a handle, and the identity that it names.
func (d Doctor) Handle(ctx context.Context, handle did.Handle) Report {
	checkup := d.newCheckup()

	id, outcome := checkup.checkHandle(ctx, handle)
	checkup.add(stepHandle, outcome)
	if id.IsZero() {
		return checkup.report()
	}

	live := checkup.runFetchSteps(ctx, id)
	if live != nil {
		checkup.add(stepChain, checkup.checkChain(ctx, live))
	}

	checkup.add(stepClock, checkup.hostClock.verdict().atMostWarning())

	return checkup.report()
}

// Server is [Doctor.Own], and then sends a signed GET and explains the answer.
func (d Doctor) Server(ctx context.Context, target wire.Target) Report {
	checkup := d.newCheckup()

	checkup.runOwnSteps(ctx)
	checkup.add(stepServer, checkup.checkServer(ctx, target))
	checkup.add(stepServerClock, checkup.serverClock.verdict())

	return checkup.report()
}

// A checkup is one run, with what its steps have learnt for later ones.
type checkup struct {
	Doctor
	steps []Step

	// identity is zero while someone else's is checked.
	identity agentd.Identity
	// grant is nil on the owner's socket.
	grant *agentd.Grant

	hostClock   clockReading
	serverClock clockReading
}

func (d Doctor) newCheckup() *checkup {
	if d.DNSServer.IsValid() {
		d.Network.LookupIP = lookupAt(d.DNSServer)
	}

	return &checkup{Doctor: d}
}

func (c *checkup) report() Report {
	report := Report{Steps: c.steps}
	report.OK = len(report.Failed()) == 0

	return report
}

// add records a step.
func (c *checkup) add(name string, outcome verdict) {
	step := Step{Name: name, Status: outcome.status, Seen: outcome.seen, Fix: outcome.fix}
	c.steps = append(c.steps, step)

	if c.OnStep != nil {
		c.OnStep(step)
	}
}

// skip records steps that the last failure keeps from running.
func (c *checkup) skip(names ...string) {
	var lastFailed string

	for _, step := range c.steps {
		if step.Status == Fail {
			lastFailed = step.Name
		}
	}

	for _, name := range names {
		c.add(name, skipped("the %s step failed", lastFailed))
	}
}

// had reports whether one of the named steps ended with status.
func (c *checkup) had(status Status, names ...string) bool {
	return slices.ContainsFunc(c.steps, func(step Step) bool {
		return step.Status == status && slices.Contains(names, step.Name)
	})
}
