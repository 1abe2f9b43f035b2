package daemon

import (
	"context"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// handleSign signs a request for the owner, who may sign anything as any identity.
func (d *Daemon) handleSign(call *apiCall, message api.Sign) (api.SignReply, error) {
	call.event.Identity = message.Identity
	if _, err := call.checkSignRequest(message.Request); err != nil {
		return api.SignReply{}, err
	}

	identity, err := d.state.get().find(message.Identity)
	if err != nil {
		return api.SignReply{}, err
	}
	call.event.Identity = identity.Name

	return d.signAs(call.Context(), identity, message.Request)
}

// checkSignRequest checks a request, and returns its URL as the signer will parse it.
// It adds the request to the call's event, without the URL's query.
func (c *apiCall) checkSignRequest(request signer.Request) (wire.Target, error) {
	c.event.Method = request.Method
	c.event.Legacy = request.Legacy

	target, err := wire.ParseTarget(request.URL)
	if err == nil {
		c.event.Origin = target.Origin.String()
		c.event.Path, _, _ = strings.Cut(target.URI, "?")
	}

	// Check reports a URL that does not parse, too.
	err = request.Check()

	return target, err
}

// signAs signs with an identity's request key. The caller has decided that the client may ask for that.
func (d *Daemon) signAs(ctx context.Context, identity *identityRecord, request signer.Request) (api.SignReply, error) {
	if identity.Deactivated {
		return api.SignReply{}, errDeactivated(identity.Name)
	}
	if identity.RequestKey == "" {
		return api.SignReply{}, errorf(agentd.CodeConflict,
			"identity %s has no key until its recovery is finished", identity.Name)
	}

	requestSigner, err := d.keys.signer(ctx, identity)
	if err != nil {
		return api.SignReply{}, err
	}

	signed, err := requestSigner.Sign(ctx, request)
	if err != nil {
		return api.SignReply{}, err
	}

	headers := make(map[string]string, len(signed.Header))
	for name, values := range signed.Header {
		headers[name] = values[0]
	}

	return api.SignReply{Headers: headers}, nil
}
