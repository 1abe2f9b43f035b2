package daemon

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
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
	// BackedUp says that a backup has its new keys.
	BackedUp bool `json:"backed_up,omitempty"`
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
	case r == nil, m.Document != "":
		return false
	case m.Recovery != nil && !r.Recovered, m.Binding && !r.Binding:
		return false
	case m.Now:
		return r.Now && !r.BackedUp // or its keys may have leaked with the rest
	}

	return true
}

func (d *Daemon) rotate(c *call, m agentd.RotateRequest) (none agentd.Identity, _ error) {
	m.Binding = m.Binding || m.Recovery != nil

	found, err := readFindings(m.Document, m.Superseded, m.Abandoned)
	if err != nil {
		return none, err
	}

	var e *edit
	var recoveryKey *did.PrivateKey
	if m.Recovery != nil {
		e, recoveryKey, err = d.editByRecovery(c, m, found.current)
	} else {
		e, err = d.edit(c, m.Identity)
	}
	if err != nil {
		return none, err
	}

	if e.Rotation.covers(m) {
		c.event.Detail = "resumed"
		if recoveryKey != nil {
			_, err = e.asRecovery(recoveryKey)
		}

		return e.public(), err
	}

	if err := e.checkProved(found, recoveryKey); err != nil {
		return none, err
	}

	if err := e.startRotation(m, found, recoveryKey); err != nil {
		return none, err
	}

	c.event.Detail = "to " + e.Rotation.NewKey

	return e.save()
}

// startRotation makes new keys, in place of those of any rotation under way. recoveryKey may be nil.
func (e *edit) startRotation(m agentd.RotateRequest, found findings, recoveryKey *did.PrivateKey) error {
	next := &rotation{
		OldKey:   e.RequestKey,
		progress: progress{Step: agentd.StepAnnounce, Binding: m.Binding, Now: m.Now, Recovered: recoveryKey != nil},
	}
	leaving := []string{e.RequestKey}
	ownVersion := e.doc

	if overtaken := e.Rotation; overtaken != nil {
		leaving = append(leaving, overtaken.OldKey, overtaken.NewKey)

		successor, err := e.overtake(next, found.current)
		if err != nil {
			return err
		}

		if successor != nil {
			found.abandoned = append(found.abandoned, successor)
			ownVersion = successor
		}
	}

	switch {
	case found.current == nil:
	case authorship.Edited(found.current, e.doc):
		if err := e.discardEdit(found.current, next.Now); err != nil {
			return err
		}
	default:
		leaving = append(leaving, addedKeys(e.doc, found.current)...)
		if err := e.catchUp(found); err != nil {
			return err
		}
	}

	next.From = e.DID
	next.To = e.DID
	e.Rotation = next

	if next.Binding && e.DID.Stable() == e.DID && recoveryKey == nil {
		return e.replaceBothKeys()
	}

	authority, err := e.authority(recoveryKey)
	if err != nil {
		return err
	}

	if err := e.withdraw(found.abandoned, authority); err != nil {
		return err
	}

	switch {
	case !next.Binding:
		return e.replaceRequestKey(authority, leaving)
	case next.Recovered:
		err = e.proveAwaited(recoveryKey, found.superseded)
		e.leaveStore(m.Store)
	default:
		err = e.redate(authority)
	}
	if err != nil {
		return err
	}

	return e.succeed(authority, e.distrustedKeys(ownVersion, authority))
}

// authority returns the key that speaks for the document: recoveryKey, or if that is nil the binding key.
func (e *edit) authority(recoveryKey *did.PrivateKey) (did.Credential, error) {
	if recoveryKey != nil {
		return e.asRecovery(recoveryKey)
	}

	return e.binding()
}

// overtake has next take the place of the rotation under way. It returns that one's successor,
// if it never came into force. live is the version that next starts from, or nil.
func (e *edit) overtake(next *rotation, live *did.Document) (successor *did.Document, _ error) {
	overtaken := e.Rotation
	if overtaken.Step != agentd.StepAnnounce {
		return nil, e.cutShort()
	}

	if overtaken.Recovered && !next.Recovered {
		return nil, errorf(agentd.CodeConflict,
			"the recovery of %s is unfinished; run 'didwba rotate --recovery FILE', with --now after a leak", e.Name)
	}

	// What it was asked to do is still to be done, unless the DID has changed elsewhere.
	if live == nil || live.ID() == e.DID {
		next.Binding = next.Binding || overtaken.Binding
		next.Now = next.Now || overtaken.Now
	}

	next.OldKey = overtaken.OldKey
	e.Rotation = nil

	if overtaken.Successor == nil {
		return nil, nil //nolint:nilnil // there is none
	}

	return did.ParseDocument([]byte(overtaken.Successor.Document))
}

// cutShort ends a rotation whose new key signs already. Its last document goes live with the next change.
func (e *edit) cutShort() error {
	if e.Rotation.Step == agentd.StepGrace {
		if err := e.retire(); err != nil {
			return err
		}
	}

	e.Retired = slices.Clone(e.Retired)
	for i, old := range e.Retired {
		if old.DID == e.Rotation.From && !old.Live {
			e.Retired[i].Awaited = true
		}
	}

	e.Rotation = nil

	return nil
}

// isRequestKey reports whether didwba made a key for signing requests.
func isRequestKey(id string) bool { return strings.Contains(id, "#request-") }

func (e *edit) replaceRequestKey(binding did.Credential, leaving []string) error {
	const change = "'didwba rotate --binding' replaces that key"

	switch single := e.Rotation.OldKey == binding.ID; {
	case e.DID.Profile() == did.K1:
		return errorf(agentd.CodeBadRequest,
			"only the key that a k1 DID names may sign, so the DID must change: %s", change)
	case single && e.Rotation.Now && e.DID.Profile() == did.E1:
		return errorf(agentd.CodeBadRequest,
			"%s signs with the key that its DID names, so after a leak the DID must change: %s", e.Name, change)
	case single && e.Rotation.Now:
		return errorf(agentd.CodeBadRequest,
			"%s signs with its binding key, which a new request key would leave in force: %s", e.Name, change)
	}

	request, err := did.NewCredential(e.DID, "request")
	if err != nil {
		return err
	}

	e.hold(request)
	e.Rotation.NewKey = request.ID

	for _, method := range e.doc.Authentication() {
		if isRequestKey(method.ID) {
			leaving = append(leaving, method.ID)
		}
	}
	leaving = slices.DeleteFunc(leaving, func(id string) bool { return id == binding.ID || id == "" })

	adding := did.Revision{Authentication: []did.Method{request.Method()}}
	if e.Rotation.Now {
		e.signWith(binding)
		adding.Remove = leaving
		leaving = nil
	}

	return e.announce(adding, binding, leaving, binding)
}

// signWith has the binding key sign while nobody knows which version is live, since each lists it.
func (e *edit) signWith(binding did.Credential) {
	if _, signs := e.doc.AuthenticationKey(binding.ID); signs {
		e.RequestKey = binding.ID
	}
}

// replaceBothKeys is for a DID with no fingerprint, which need not change. Whoever can
// publish at its URL owns it, so an emergency can do without the old binding key.
func (e *edit) replaceBothKeys() error {
	old, err := e.binding()
	isLost := errors.Is(err, keystore.ErrMissing) && e.Rotation.Now
	if err != nil && !isLost {
		return err
	}

	var leaving []string
	for _, method := range e.doc.Methods() {
		if _, signs := e.doc.AuthenticationKey(method.ID); signs || e.holds(method) {
			leaving = append(leaving, method.ID)
		}
	}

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

	adding := did.Revision{
		Authentication: []did.Method{binding.Method(), request.Method()},
		Assertion:      []did.Method{binding.Method()},
	}

	if isLost {
		lost, _ := e.doc.BindingKey()
		adding.Remove = append(leaving, lost.ID) //nolint:gocritic // leaving is not used again

		return e.announce(adding, binding, nil, binding)
	}

	if e.Rotation.Now {
		e.signWith(old)
		adding.Remove = slices.DeleteFunc(slices.Clone(leaving), func(id string) bool {
			return id == old.ID || id == e.RequestKey
		})
	}

	return e.announce(adding, old, leaving, binding)
}

// announce makes the document that has the new keys, and the later one that lacks the old.
// prover proves the first, and last the second.
func (e *edit) announce(adding did.Revision, prover did.Credential, leaving []string, last did.Credential) error {
	if err := e.apply(adding, prover); err != nil {
		return err
	}

	if len(leaving) == 0 {
		return nil
	}

	final, err := e.doc.Revise(did.Revision{Remove: leaving}, last)
	if err != nil {
		return err
	}

	e.Rotation.Final = string(final.JSON())

	return nil
}

// succeed makes a successor, without the recovery keys that are distrusted.
func (e *edit) succeed(authority did.Credential, distrusted []did.Method) error {
	next, err := e.doc.Succeed()
	if err != nil {
		return err
	}

	var removal did.Revision
	for _, inherited := range next.Document.RecoveryKeys() {
		if lists(distrusted, inherited.Key) {
			removal.Remove = append(removal.Remove, inherited.ID)
		}
	}

	if removal.Remove != nil {
		if next.Document, err = next.Document.Revise(removal, next.Binding); err != nil {
			return err
		}
	}

	id := next.Document.ID()
	final, err := e.doc.Revise(did.Revision{Deactivate: true, Successor: id, After: e.after}, authority)
	if err != nil {
		return err
	}

	e.hold(next.Request, next.Binding)
	e.Rotation.To = id
	e.Rotation.NewKey = next.Request.ID
	e.Rotation.Final = string(final.JSON())
	e.Rotation.Successor = &edition{DID: id, Document: string(next.Document.JSON())}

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
	case r.Step != agentd.StepGrace && !e.allLive():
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

		e.confirm(e.doc)
		r.Successor = nil
	}

	e.RequestKey = r.NewKey
	e.Switched = time.Now().UTC()
	r.Step = agentd.StepGrace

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
	var listed []keyRecord
	for _, method := range e.doc.Methods() {
		listed = append(listed, keyRecord{ID: method.ID, Thumbprint: method.Key.Thumbprint()})
	}

	e.Rotation = nil
	e.Keys = slices.DeleteFunc(slices.Clone(e.Keys), func(k keyRecord) bool {
		return !slices.ContainsFunc(listed, k.same)
	})
}

func (e *edit) setText(document string) error {
	doc, err := did.ParseDocument([]byte(document))
	if err == nil {
		e.setDocument(doc)
	}
	return err
}
