package daemon

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// maxEarlier bounds the versions that an identity remembers having had.
const maxEarlier = 100

// An edit is a change to one identity, made on a copy until [edit.save].
type edit struct {
	record
	d      *Daemon
	call   *call
	before *record // nil for an identity that is not here yet
	doc    *did.Document
	keys   []newKey
	// after is the date of a version that e.doc has displaced. It may be on its way to the host.
	after time.Time
}

func (d *Daemon) edit(c *call, name string) (*edit, error) {
	r, err := d.state.get().find(name)
	if err != nil {
		return nil, err
	}
	c.event.Identity = r.Name
	e := &edit{record: *r, d: d, call: c, before: r}
	if e.doc, err = did.ParseDocument([]byte(r.Document)); err != nil {
		return nil, fmt.Errorf("the stored document of %s: %w", r.Name, err)
	}
	if r.Rotation != nil {
		e.Rotation = new(*r.Rotation)
	}
	return e, nil
}

// save commits the edit, unless the identity has changed since it began.
func (e *edit) save() (agentd.Identity, error) {
	e.Revision, e.Updated = e.Revision+1, time.Now().UTC()
	err := e.d.commit(e.call.Context(), e.keys, func(s *state) (err error) {
		switch current := s.sameAs(&e.record); {
		case !reflect.DeepEqual(current, e.before):
			return errorf(agentd.CodeConflict, "another command changed %s meanwhile; run this one again", e.Name)
		case current != nil:
			*current = e.record
		default:
			e.Name, err = s.nameFor(e.DID, s.freeName(e.Name))
			s.Identities = append(s.Identities, e.record)
		}
		return err
	})
	return e.public(), err
}

// hold stores new keys with the edit.
func (e *edit) hold(credentials ...did.Credential) {
	for _, c := range slices.Compact(credentials) {
		stored, key := place(e.Store, c)
		e.Keys, e.keys = append(slices.Clip(e.Keys), stored), append(e.keys, key)
	}
}

func (e *edit) setDocument(doc *did.Document) {
	if doc.Equal(e.doc) {
		return
	}

	e.remember(e.doc)

	e.doc = doc
	e.DID = doc.ID()
	e.Document = string(doc.JSON())
	e.Publication.Live = false
}

// remember notes a version that the identity's later ones may replace.
func (e *edit) remember(doc *did.Document) {
	kept := e.Earlier[max(0, len(e.Earlier)+1-maxEarlier):]
	e.Earlier = append(slices.Clone(kept), doc.Digest())
}

// apply makes the next version of the document.
func (e *edit) apply(r did.Revision, prover did.Credential) error {
	r.After = e.after

	doc, err := e.doc.Revise(r, prover)
	if err != nil {
		return err
	}

	e.setDocument(doc)

	return nil
}

// credential loads the key that has a DID URL.
func (d *Daemon) credential(ctx context.Context, r *record, id string) (did.Credential, error) {
	held, ok := r.key(id)
	if !ok {
		return did.Credential{}, fmt.Errorf("identity %s: %w: %.200q is not among its keys", r.Name, keystore.ErrMissing, id)
	}
	key, err := d.keys.load(ctx, r, held)
	return did.Credential{ID: id, Key: key}, err
}

func (e *edit) binding() (did.Credential, error) {
	if e.Deactivated {
		return did.Credential{}, errDeactivated(&e.record)
	}

	return e.bindingOf(e.doc)
}

// bindingOf loads the binding key of one of the identity's documents.
func (e *edit) bindingOf(doc *did.Document) (did.Credential, error) {
	method, _ := doc.BindingKey()
	if !e.holds(method) {
		return did.Credential{}, fmt.Errorf("identity %s: %w: the binding key %.200q is not among its keys",
			e.Name, keystore.ErrMissing, method.ID)
	}

	return e.d.credential(e.call.Context(), &e.record, method.ID)
}

// holds compares the key itself, since a document from elsewhere may give its id to another.
func (r *record) holds(method did.Method) bool {
	held, ok := r.key(method.ID)

	return ok && held.Thumbprint == method.Key.Thumbprint()
}

func errRotating(r *record) error {
	return errorf(agentd.CodeConflict, "%s is in the middle of a rotation; finish it with 'didwba rotate'", r.Name)
}

func errDeactivated(r *record) error {
	return errorf(agentd.CodeDeactivated, "identity %s is deactivated, for good", r.Name)
}

// revise changes the document between rotations, whose later documents are made
// at their start.
func (e *edit) revise(r did.Revision) (agentd.Identity, error) {
	if e.Rotation != nil {
		return agentd.Identity{}, errRotating(&e.record)
	}

	binding, err := e.binding()
	if err != nil {
		return agentd.Identity{}, err
	}

	if err := e.apply(r, binding); err != nil {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "%v", err)
	}

	e.Deactivated = e.doc.Deactivated()

	return e.save()
}

func (d *Daemon) deactivate(c *call, m api.DID) (agentd.Identity, error) {
	if m.DID.IsZero() {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "name the identity to deactivate by its did")
	}
	e, err := d.edit(c, m.DID.String())
	if err != nil {
		return agentd.Identity{}, err
	}
	c.event.Detail = m.DID.String()
	if e.Deactivated {
		return e.public(), nil // it may be yet to be published
	}
	if e.Rotation != nil && !e.Rotation.Binding {
		e.Rotation = nil
	}
	return e.revise(did.Revision{Deactivate: true})
}

func (d *Daemon) setService(c *call, m agentd.ServiceRequest) (agentd.Identity, error) {
	e, err := d.edit(c, m.Identity)
	if err != nil {
		return agentd.Identity{}, err
	}
	fragment := strings.TrimPrefix(strings.TrimPrefix(m.ID, e.DID.String()), "#")
	id := e.DID.String() + "#" + fragment
	c.event.Detail = "#" + fragment
	services := e.doc.Services()
	i := slices.IndexFunc(services, func(s did.Service) bool { return s.ID == id })
	endpoint, err := url.Parse(m.Endpoint)
	switch {
	case fragment == "" || len(fragment) > maxNameLength || url.PathEscape(fragment) != fragment:
		err = errorf(agentd.CodeBadRequest, "a service's id is a short word such as ad, not %.80q", m.ID)
	case slices.ContainsFunc(e.doc.Methods(), func(key did.Method) bool { return key.ID == id }):
		err = errorf(agentd.CodeBadRequest, "#%s is a key, not a service", fragment)
	case m.Type == "" && m.Endpoint == "" && i < 0:
		err = errorf(agentd.CodeNotFound, "%s has no service #%s", e.Name, fragment)
	case m.Type == "" && m.Endpoint == "":
		return e.revise(did.Revision{Remove: []string{id}})
	case m.Type == "" || !wire.Printable(m.Type) || strings.Contains(m.Type, " "):
		err = errorf(agentd.CodeBadRequest, "a service's type is a word such as AgentDescription")
	case err != nil || !endpoint.IsAbs() || endpoint.User != nil || strings.Contains(m.Endpoint, " "):
		err = errorf(agentd.CodeBadRequest, "a service's endpoint is a whole URL, with no space or password")
	case i >= 0 && services[i].Endpoint == m.Endpoint && slices.Equal(services[i].Types, []string{m.Type}):
		return e.public(), nil
	default:
		return e.revise(did.Revision{Remove: []string{id}, Services: []did.Service{{ID: id, Types: []string{m.Type}, Endpoint: m.Endpoint}}})
	}
	return agentd.Identity{}, err
}
