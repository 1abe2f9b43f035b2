package daemon

import (
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

func (d *Daemon) list(*call, api.Empty) ([]agentd.Identity, error) {
	list := []agentd.Identity{}
	for _, r := range d.state.get().Identities {
		identity := r.public()
		identity.Document = ""
		list = append(list, identity)
	}
	return list, nil
}

func (d *Daemon) show(c *call, _ api.Empty) (agentd.Identity, error) {
	record, err := d.state.get().find(c.URL.Query().Get("name"))
	if err != nil {
		return agentd.Identity{}, err
	}
	return record.public(), nil
}

func (d *Daemon) remove(c *call, m api.Remove) (removed agentd.Removed, err error) {
	if m.DID.IsZero() {
		return removed, errorf(agentd.CodeBadRequest, "name the identity to remove by its did")
	}

	d.granting.Lock()
	err = d.commit(c.Context(), nil, func(s *state) error {
		r, err := s.find(m.DID.String())
		if err != nil {
			return err
		}

		name := r.Name
		c.event.Identity = name
		c.event.Detail = m.DID.String()

		if change := r.unfinished(); change != "" && !m.Abandon {
			return errorf(agentd.CodeConflict, "the %s of %s is unfinished, so its keys were kept", change, name)
		}

		s.Identities = slices.DeleteFunc(s.Identities, func(r record) bool { return r.Name == name })
		s.Grants = slices.DeleteFunc(s.Grants, func(g grantRecord) bool { return g.Identity == name })

		return nil
	})
	d.closeEndedGrants()
	d.granting.Unlock()

	if err != nil {
		return removed, err
	}

	if err := d.sweep(c.Context()); err != nil {
		removed.Problem = err.Error()
	}

	return removed, nil
}

// unfinished names the change that only this identity's keys can complete, or is "".
func (r *record) unfinished() string {
	switch {
	case r.Rotation != nil:
		return "rotation"
	case r.Deactivated && !r.allLive():
		return "deactivation"
	}

	return ""
}
