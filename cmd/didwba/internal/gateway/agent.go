package gateway

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/openapi"
)

// AgentConfig describes the WebAgent that a gateway makes of its upstream.
type AgentConfig struct {
	// Service is the upstream's OpenAPI file.
	Service *openapi.Service
	// Results keeps the inbox's results. The default is this process's memory.
	Results webagent.ResultStore
	// ReadSigned, if set, returns the signed copy of the description at a path. It is called at each reload.
	ReadSigned func(path string) ([]byte, error)
}

// newAgent returns a WebAgent that shows each level the actions that a policy lets it call.
func (p *proxy) newAgent(rules *policy.Policy) (*webagent.Agent, error) {
	service := p.config.Agent.Service

	config := service.AgentConfig()
	config.Verifier = p.verifier
	config.Levels = rules.Levels()
	config.Routes = service
	config.Results = p.config.Agent.Results
	config.Logger = p.log

	// The transport applies the policy to the route that each call reaches, which may be an open one.
	actions := service.ActionsUnder(rules, upstream.ActionTransport{Client: p.client, Policy: &p.policy})
	for i := range actions {
		actions[i].Access = webagent.CheckedByAction
	}

	agent, err := p.replacementAgent(config, actions)
	if err != nil {
		return nil, fmt.Errorf("describing the service: %w", err)
	}

	p.useSignedDescriptions(agent)

	return agent, nil
}

// replacementAgent makes an agent. After a reload, it takes over the results and the bounds on memory of the current
// one.
func (p *proxy) replacementAgent(config webagent.Config, actions []webagent.Action) (*webagent.Agent, error) {
	current := p.agent.Load()
	if current == nil {
		return webagent.New(config, actions...)
	}

	return current.Reconfigured(config, actions...)
}

// useSignedDescriptions gives an agent the signed copies, if there are any, and warns of those that do not fit.
func (p *proxy) useSignedDescriptions(agent *webagent.Agent) {
	readSigned := p.config.Agent.ReadSigned
	if readSigned == nil {
		return
	}

	err := agent.SignDescriptions(func(path string, _ []byte) ([]byte, error) { return readSigned(path) })
	if err != nil {
		p.log.Warn("serving descriptions unsigned; run 'didwba describe --identity NAME' with this gateway's "+
			"--policy and --allow, and then send SIGHUP", "cause", err)
	}
}

// serveEndpoint has the WebAgent answer a call. A request that the verifier refuses goes to the agent too, with no
// caller, since its action may be on an open route.
func (p *proxy) serveEndpoint(w http.ResponseWriter, r *http.Request, origin wire.Origin, outcome *outcome) {
	verified, refusal := p.verifier.Verify(r)
	if refusal == nil {
		r = verified
		outcome.caller, _ = verifier.CallerFrom(r.Context())
		p.verifier.IssueToken(w.Header(), r)
	}

	call := &upstream.Call{Request: r, Origin: origin, Caller: outcome.caller}
	r = r.WithContext(upstream.WithCall(r.Context(), call))

	err := p.agent.Load().ServeVerified(outcome.recordStatus(w), r)
	outcome.recordCall(call)

	if errors.Is(err, webagent.ErrNoCaller) {
		outcome.refuse(w, refusal)
	}
}
