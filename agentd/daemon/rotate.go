package daemon

import (
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// A rotation holds all that its later steps need, so that they load no key.
type rotation struct {
	progress
	// NewKey signs once it has been seen live. OldKey is the one that it replaces.
	NewKey string `json:"new_key"`
	OldKey string `json:"old_key,omitempty"`
	// Successor is the new DID's document, until that DID is in force.
	Successor *edition `json:"successor,omitempty"`
	// Final is From's document after the grace, if that is another.
	Final string `json:"final,omitempty"`
}

// progress is the stored form of an [agentd.Rotation].
type progress struct {
	Step      agentd.Step `json:"step"`
	Binding   bool        `json:"binding,omitempty"`
	Now       bool        `json:"now,omitempty"`
	Recovered bool        `json:"recovered,omitempty"`
	From      did.DID     `json:"from"`
	To        did.DID     `json:"to"`
}

// covers reports whether finishing r does all that m asks.
func (r *rotation) covers(m agentd.RotateRequest) bool {
	switch {
	case r == nil:
		return false
	case m.Recovery != nil && r.Step == agentd.StepAnnounce:
		return r.Recovered
	}
	return r.Binding || !m.Binding && (r.Now || !m.Now)
}

func (d *Daemon) rotate(c *call, m agentd.RotateRequest) (none agentd.Identity, err error) {
	var e *edit
	var authority did.Credential
	if m.Binding = m.Binding || m.Recovery != nil; m.Recovery != nil {
		e, authority, err = d.editByRecovery(c, m)
	} else {
		e, err = d.edit(c, m.Identity)
	}
	if err != nil {
		return none, err
	}
	if e.Rotation.covers(m) {
		c.event.Detail = "resumed"
		e.Rotation.Now = e.Rotation.Now || m.Now
		return e.save()
	}
	if m.Recovery == nil {
		if authority, err = e.binding(); err != nil {
			return none, err
		}
	}

	// A rotation that this one overtakes has keys to drop too.
	leaving := []string{e.RequestKey}
	if e.Rotation != nil {
		leaving = append(leaving, e.Rotation.OldKey, e.Rotation.NewKey)
	}
	e.Rotation = &rotation{OldKey: e.RequestKey, progress: progress{
		Step: agentd.StepAnnounce, Binding: m.Binding, Now: m.Now, Recovered: m.Recovery != nil, From: e.DID, To: e.DID,
	}}
	switch {
	case !m.Binding:
		err = e.replaceRequestKey(authority, leaving)
	case e.DID.Stable() == e.DID:
		err = e.replaceBothKeys(authority, leaving)
	default:
		err = e.succeed(authority)
	}
	if err != nil {
		return none, err
	}
	c.event.Detail = "to " + e.Rotation.NewKey
	return e.save()
}

func (e *edit) replaceRequestKey(binding did.Credential, leaving []string) error {
	const change = "'didwba rotate --binding' replaces that key"
	switch single := e.RequestKey == binding.ID; {
	case e.DID.Profile() == did.K1:
		return errorf(agentd.CodeBadRequest, "only the key that a k1 DID names may sign, so the DID must change: %s", change)
	case single && e.Rotation.Now && e.DID.Profile() == did.E1:
		return errorf(agentd.CodeBadRequest, "%s signs with the key that its DID names, so after a leak the DID must change: %s", e.Name, change)
	case single && e.Rotation.Now:
		return errorf(agentd.CodeBadRequest, "%s signs with its binding key, which a new request key would leave in force: %s", e.Name, change)
	}
	request, err := did.NewCredential(e.DID, "request")
	if err != nil {
		return err
	}
	e.hold(request)
	e.Rotation.NewKey = request.ID
	adding := did.Revision{Authentication: []did.Method{request.Method()}}
	leaving = slices.DeleteFunc(leaving, func(id string) bool { return id == binding.ID || id == "" })
	if e.Rotation.Now {
		adding.Remove, leaving = leaving, nil
		// Until the new document is seen, nobody knows which is live. Both list this key.
		if _, signs := e.doc.AuthenticationKey(binding.ID); signs {
			e.RequestKey = binding.ID
		}
	}
	return e.announce(adding, binding, leaving, binding)
}

// replaceBothKeys is for a DID with no fingerprint, which need not change.
func (e *edit) replaceBothKeys(old did.Credential, leaving []string) error {
	binding, err := did.NewCredential(e.DID, "key")
	if err != nil {
		return err
	}
	request, err := did.NewCredential(e.DID, "request")
	if err != nil {
		return err
	}
	e.hold(request, binding)
	e.Rotation.NewKey = request.ID
	adding := did.Revision{Authentication: []did.Method{binding.Method(), request.Method()}, Assertion: []did.Method{binding.Method()}}
	return e.announce(adding, old, append(leaving, old.ID), binding)
}

// announce makes the document that has the new keys, and the later one that lacks the old.
func (e *edit) announce(adding did.Revision, prover did.Credential, leaving []string, finalProver did.Credential) error {
	doc, err := e.doc.Revise(adding, prover)
	if err != nil {
		return err
	}
	e.setDocument(doc)
	if len(leaving) == 0 {
		return nil
	}
	if doc, err = doc.Revise(did.Revision{Remove: leaving}, finalProver); err != nil {
		return err
	}
	e.Rotation.Final = string(doc.JSON())
	return nil
}

func (e *edit) succeed(authority did.Credential) error {
	next, err := e.doc.Succeed()
	if err != nil {
		return err
	}
	final, err := e.doc.Revise(did.Revision{Deactivate: true, Successor: next.Document.ID()}, authority)
	if err != nil {
		return err
	}
	e.hold(next.Request, next.Binding)
	r := e.Rotation
	r.To, r.NewKey, r.Final = next.Document.ID(), next.Request.ID, string(final.JSON())
	r.Successor = &edition{DID: r.To, Document: string(next.Document.JSON())}
	return nil
}

func (d *Daemon) advance(c *call, m api.Advance) (none agentd.Identity, _ error) {
	e, err := d.edit(c, m.Identity)
	if err != nil {
		return none, err
	}
	r := e.Rotation
	c.event.Detail = "end of " + m.Step
	switch {
	case r == nil || string(r.Step) != m.Step:
		return none, errorf(agentd.CodeConflict, "%s is not at that step of a rotation; another command may have moved it on", e.Name)
	case r.Step != agentd.StepGrace && slices.ContainsFunc(e.editions(), func(x agentd.Edition) bool { return !x.Live && !x.Past }):
		return none, errorf(agentd.CodeConflict, "the documents of %s have not been seen live", e.Name)
	case r.Step == agentd.StepAnnounce:
		err = e.switchKeys()
	case r.Step == agentd.StepGrace:
		err = e.retire()
	default:
		e.finish()
	}
	if err != nil {
		return none, err
	}
	defer d.sweepSoon()
	return e.save()
}

func (e *edit) switchKeys() error {
	r := e.Rotation
	if r.Successor != nil {
		if err := e.setText(r.Successor.Document); err != nil {
			return err
		}
		e.Publication.Live, r.Successor = true, nil
	}
	e.RequestKey, e.Switched, r.Step = r.NewKey, time.Now().UTC(), agentd.StepGrace
	if r.Final == "" {
		e.finish()
	}
	return nil
}

func (e *edit) retire() error {
	r := e.Rotation
	final := r.Final
	r.Step, r.Final = agentd.StepRetire, ""
	if r.From == r.To {
		return e.setText(final)
	}
	e.Retired = append(slices.Clip(e.Retired), edition{DID: r.From, Document: final})
	return nil
}

// finish lets go of the keys that the live document no longer lists.
func (e *edit) finish() {
	e.Rotation = nil
	e.Keys = slices.DeleteFunc(slices.Clone(e.Keys), func(k keyRecord) bool {
		return !slices.ContainsFunc(e.doc.Methods(), func(m did.Method) bool { return m.ID == k.ID })
	})
}

func (e *edit) setText(document string) error {
	doc, err := did.ParseDocument([]byte(document))
	if err == nil {
		e.setDocument(doc)
	}
	return err
}
