package daemon

import (
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// This file has the three handlers of a grant's socket, whose client is not trusted.

// handleSign signs a request that is within the grant's terms.
func (g *grantSocket) handleSign(call *apiCall, message api.Sign) (api.SignReply, error) {
	// A malformed URL, such as one with userinfo, is a way round a prefix. So it is forbidden too.
	target, err := call.checkSignRequest(message.Request)
	if err != nil {
		return api.SignReply{}, errorf(agentd.CodeForbidden, "%v", err)
	}

	identity, err := g.checkIdentity(message.Identity)
	if err != nil {
		return api.SignReply{}, err
	}

	if err := g.checkScope(message.Request, target); err != nil {
		return api.SignReply{}, err
	}

	if g.needsApproval(message.Request, target) {
		if err := g.awaitApproval(call, identity, message.Request, target); err != nil {
			return api.SignReply{}, err
		}

		// During the wait the grant may have ended, or the identity's key may have been rotated.
		identity, err = g.checkInForce()
		if err != nil {
			return api.SignReply{}, err
		}
	}

	reply, err := g.daemon.signAs(call.Context(), identity, message.Request)
	if err != nil {
		return api.SignReply{}, err
	}

	// Loading the key can take long enough for the grant to end.
	if _, err := g.checkInForce(); err != nil {
		return api.SignReply{}, err
	}

	// A bearer token is valid for a whole host, so it would escape the grant.
	reply.NoToken = true

	return reply, nil
}

// handleShowIdentity shows the grant's identity, without its store or where it is published from.
func (g *grantSocket) handleShowIdentity(call *apiCall, _ api.Empty) (agentd.Identity, error) {
	identity, err := g.checkIdentity(call.identityName())
	if err != nil {
		return agentd.Identity{}, err
	}

	return agentd.Identity{
		Name:     identity.Name,
		DID:      identity.DID,
		Created:  identity.Created,
		KeyID:    identity.RequestKey,
		Document: identity.Document,
	}, nil
}

func (g *grantSocket) handleShowGrant(*apiCall, api.Empty) (agentd.Grant, error) {
	grant := g.public()
	grant.Socket = "" // The path is on the owner's side.

	return grant, nil
}

// checkInForce returns the grant's identity as it is now, unless the grant has ended.
func (g *grantSocket) checkInForce() (*identityRecord, error) {
	if g.expired() {
		return nil, errorf(agentd.CodeForbidden, "this grant expired at %s", g.Expires.Format(time.RFC3339))
	}

	// The error of find is not passed on, because it names the other identities.
	identity, err := g.daemon.state.get().find(g.Identity)
	if err != nil || !g.isInState() || g.lifetime.Err() != nil {
		return nil, errorf(agentd.CodeForbidden, "this grant has been revoked, or its daemon is stopping")
	}

	return identity, nil
}

// checkIdentity is checkInForce for a client that may have named an identity. Every name
// but that of the grant's identity gets the same refusal, whether it exists or not.
func (g *grantSocket) checkIdentity(name string) (*identityRecord, error) {
	identity, err := g.checkInForce()
	if err != nil {
		return nil, err
	}

	if name != "" && !identity.isNamed(name) {
		return nil, errorf(agentd.CodeForbidden, "this grant signs only as %s", identity.Name)
	}

	return identity, nil
}

// checkScope refuses a request whose URL, method or kind of header is outside the grant.
func (g *grantSocket) checkScope(request signer.Request, target wire.Target) error {
	coversTarget := func(prefix scope.Prefix) bool { return prefix.Covers(target) }
	if !slices.ContainsFunc(g.prefixes, coversTarget) {
		return errorf(agentd.CodeForbidden,
			"the URL is outside this grant, which allows plain paths below %s", strings.Join(g.Allow, ", "))
	}

	// scope.Methods also has any method that the URL's query asks for in place of the request's.
	isBarred := func(method string) bool { return !slices.Contains(g.Methods, method) }
	if len(g.Methods) > 0 && slices.ContainsFunc(scope.Methods(request.Method, target), isBarred) {
		return errorf(agentd.CodeForbidden,
			"the method is outside this grant, which allows %s", strings.Join(g.Methods, ", "))
	}

	if request.Legacy && !g.Legacy {
		return errorf(agentd.CodeForbidden,
			"this grant does not sign the legacy header, which is good for a whole host")
	}

	return nil
}
