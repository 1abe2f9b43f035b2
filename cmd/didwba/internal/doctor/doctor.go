// Package doctor finds out, step by step, why an identity does not work. Fill in
// a [Doctor], and call [Doctor.Own], [Doctor.DID], [Doctor.Handle] or
// [Doctor.Server]. It changes nothing and asks nobody.
//
// Verdicts come from the code that does the real work: the daemon, the resolver
// and the signing transport. What the doctor asks besides only explains them.
package doctor

import (
	"context"
	"fmt"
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
func (r Report) Failed() (names []string) {
	for _, s := range r.Steps {
		if s.Status == Fail {
			names = append(names, s.Name)
		}
	}
	return names
}

// A Doctor holds what a checkup may use.
type Doctor struct {
	// Daemon is needed by [Doctor.Own] and [Doctor.Server].
	Daemon *agentd.Client
	// Start, if set, is called when no daemon is running.
	Start func(context.Context, *agentd.Client) error
	// Network says which certificates and private hosts are trusted.
	Network guard.Config
	// DNSServer, if set, is asked in place of the system's.
	DNSServer netip.AddrPort
	// OnStep, if set, is told each step as it ends.
	OnStep func(Step)
}

// Own checks the daemon's chosen identity.
func (d Doctor) Own(ctx context.Context) Report {
	return d.run(func(c *checkup) { c.own(ctx) })
}

// DID checks someone else's identity, as a verifier would see it.
func (d Doctor) DID(ctx context.Context, id did.DID) Report {
	return d.run(func(c *checkup) {
		if live := c.published(ctx, id); live != nil {
			c.add("chain", c.chain(ctx, live))
			c.add("handle", c.claimedHandle(ctx, live))
		}
		c.add("clock", c.hostClock.verdict().lenient()) // it is not this machine that signs
	})
}

// Handle checks a handle, and the identity that it names.
func (d Doctor) Handle(ctx context.Context, h did.Handle) Report {
	return d.run(func(c *checkup) {
		id, v := c.handle(ctx, h)
		c.add("handle", v)
		if !id.IsZero() {
			if live := c.published(ctx, id); live != nil {
				c.add("chain", c.chain(ctx, live))
			}
			c.add("clock", c.hostClock.verdict().lenient())
		}
	})
}

// Server is [Doctor.Own], and then sends a signed GET and explains the answer.
func (d Doctor) Server(ctx context.Context, target wire.Target) Report {
	return d.run(func(c *checkup) {
		c.own(ctx)
		c.add("server", c.server(ctx, target))
		c.add("server-clock", c.serverClock.verdict())
	})
}

// A checkup is one run, with what its steps have learnt for later ones.
type checkup struct {
	Doctor
	steps []Step

	identity agentd.Identity // zero for someone else's
	grant    *agentd.Grant   // nil on the owner's socket

	hostClock, serverClock reading
}

func (d Doctor) run(steps func(*checkup)) Report {
	if d.DNSServer.IsValid() {
		d.Network.LookupIP = lookupAt(d.DNSServer)
	}
	c := &checkup{Doctor: d}
	steps(c)
	report := Report{Steps: c.steps}
	report.OK = report.Failed() == nil
	return report
}

// add records a step, and reports whether it did not fail.
func (c *checkup) add(name string, v verdict) bool {
	step := Step{name, v.status, v.seen, v.fix}
	c.steps = append(c.steps, step)
	if c.OnStep != nil {
		c.OnStep(step)
	}
	return v.status != Fail
}

// skip records steps that the last failure keeps from running.
func (c *checkup) skip(names ...string) {
	var cause string
	for _, s := range c.steps {
		if s.Status == Fail {
			cause = s.Name
		}
	}
	for _, name := range names {
		c.add(name, skipped("the %s step failed", cause))
	}
}

// had reports whether one of the named steps ended with status.
func (c *checkup) had(status Status, names ...string) bool {
	return slices.ContainsFunc(c.steps, func(s Step) bool { return s.Status == status && slices.Contains(names, s.Name) })
}

// A verdict is a step without its name.
type verdict struct {
	status    Status
	seen, fix string
}

func passed(format string, args ...any) verdict {
	return verdict{status: OK, seen: fmt.Sprintf(format, args...)}
}

func warned(format string, args ...any) verdict {
	return verdict{status: Warn, seen: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) verdict {
	return verdict{status: Fail, seen: fmt.Sprintf(format, args...)}
}

func skipped(format string, args ...any) verdict {
	return verdict{status: Skip, seen: fmt.Sprintf(format, args...)}
}

func (v verdict) fixf(format string, args ...any) verdict {
	v.fix = fmt.Sprintf(format, args...)
	return v
}

// lenient turns a failure into a warning.
func (v verdict) lenient() verdict {
	if v.status == Fail {
		v.status = Warn
	}
	return v
}
