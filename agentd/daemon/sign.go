package daemon

import (
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

func (d *Daemon) sign(c *call, m api.Sign) (api.SignReply, error) {
	c.event.Identity = m.Identity
	if _, err := c.readTarget(m.Request); err != nil {
		return api.SignReply{}, err
	}
	r, err := d.state.get().find(m.Identity)
	if err != nil {
		return api.SignReply{}, err
	}
	c.event.Identity = r.Name
	return d.signAs(c, r, m.Request)
}

// readTarget parses a request's URL as the signer will, and notes it for the log.
func (c *call) readTarget(r signer.Request) (wire.Target, error) {
	c.event.Method, c.event.Legacy = r.Method, r.Legacy
	target, err := wire.ParseTarget(r.URL)
	if err == nil {
		c.event.Origin = target.Origin.String()
		c.event.Path, _, _ = strings.Cut(target.URI, "?")
	}
	return target, r.Check()
}

func (d *Daemon) signAs(c *call, r *record, request signer.Request) (api.SignReply, error) {
	switch {
	case r.Deactivated:
		return api.SignReply{}, errDeactivated(r)
	case r.RequestKey == "":
		return api.SignReply{}, errorf(agentd.CodeConflict, "identity %s has no key until its recovery is finished", r.Name)
	}
	s, err := d.keys.signer(c.Context(), r)
	if err != nil {
		return api.SignReply{}, err
	}
	signed, err := s.Sign(c.Context(), request)
	if err != nil {
		return api.SignReply{}, err
	}
	reply := api.SignReply{Headers: make(map[string]string, len(signed.Header))}
	for name, values := range signed.Header {
		reply.Headers[name] = values[0]
	}
	return reply, nil
}
