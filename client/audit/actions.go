package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
)

// An offer is one protocol's description of an action.
type offer struct {
	protocol string
	action   client.Action
}

// An actionGroup has the offers of the action with one id.
type actionGroup struct {
	id     string
	offers []offer
}

// inSomeOffer reports whether at least one description of the action meets a condition.
func (g actionGroup) inSomeOffer(condition func(client.Action) bool) bool {
	return slices.ContainsFunc(g.offers, func(offered offer) bool { return condition(offered.action) })
}

// actionGroups groups the actions of all protocols by id, in the order of the ids.
func (s *Site) actionGroups() []actionGroup {
	offersByID := map[string][]offer{}
	for _, agent := range s.agents {
		for _, action := range agent.Actions {
			id := fmt.Sprintf("%.200s", action.ID)
			offersByID[id] = append(offersByID[id], offer{protocol: agent.Protocol, action: action})
		}
	}

	var groups []actionGroup
	for _, id := range slices.Sorted(maps.Keys(offersByID)) {
		groups = append(groups, actionGroup{id: id, offers: offersByID[id]})
	}

	return groups
}

// everyAction judges whether each action is good in at least one description.
func (s *Site) everyAction(isGood func(client.Action) bool, passed, failed string) verdict {
	groups := s.actionGroups()
	if len(groups) == 0 {
		return NA.because("there is no action")
	}

	var faulty []string
	for _, group := range groups {
		if !group.inSomeOffer(isGood) {
			faulty = append(faulty, group.id)
		}
	}

	return tally{total: len(groups), faulty: faulty, passed: passed, failed: failed}.verdict()
}

func actionsCallable(site *Site) verdict {
	var ids []string
	for _, group := range site.actionGroups() {
		if group.inSomeOffer(isCallable) {
			ids = append(ids, group.id)
		}
	}

	if len(ids) == 0 {
		return Fail.because("no description gives an action with an endpoint")
	}

	return Pass.because("%s: %s", count(len(ids), "action"), firstFew(ids, ", "))
}

func actionsDescribed(site *Site) verdict {
	return site.everyAction(isDescribed, "each action has a description", "no description")
}

// isDescribed reports whether an action's description says more than its name.
func isDescribed(action client.Action) bool {
	text := strings.TrimSpace(action.Description)

	return text != "" && !strings.EqualFold(text, action.ID) && !slices.Contains(action.Aliases, text)
}

func actionsEffect(site *Site) verdict {
	hasKnownEffect := func(action client.Action) bool { return action.Effect != client.Unknown }

	return site.everyAction(hasKnownEffect, "each action is known to read or to write", "an unknown effect")
}

func actionsEndpoints(site *Site) verdict {
	const maxOrigins = 100

	siteIsOnLoopback := wire.IsLoopback(site.origin.Hostname())

	var origins, faulty []string
	for _, agent := range site.agents {
		for _, action := range agent.Actions {
			// A site may have left a space in the path unescaped.
			endpoint, _, _ := strings.Cut(action.Endpoint, " ")
			origin := originOf(endpoint)
			name := fmt.Sprintf("%.150s", origin)

			if origin == (wire.Origin{}) || slices.Contains(origins, name) || len(origins) == maxOrigins {
				continue
			}
			origins = append(origins, name)

			onlyServerReaches := wire.IsLoopback(origin.Hostname()) && !siteIsOnLoopback
			if !origin.Secure() || onlyServerReaches {
				faulty = append(faulty, name)
			}
		}
	}

	if len(origins) == 0 {
		return NA.because("there is no endpoint")
	}

	return tally{
		total:  len(origins),
		faulty: faulty,
		passed: "calls go to " + firstFew(origins, ", "),
		failed: "plain HTTP, or an address that only the server can reach",
	}.verdict()
}

// A Trial is the outcome of a real call, of an action that the user named.
type Trial struct {
	Protocol string
	// Action is the action's id.
	Action string
	// Result is the site's answer. It is required unless Refusal is set.
	Result *client.Result
	// Refusal is set if the site refused the call, or reported a failure.
	Refusal *client.Error
}

// liveCall judges the trial. It quotes nothing of the answer, which is the caller's own and may
// change from run to run.
func liveCall(site *Site) verdict {
	trial := site.trial
	if trial == nil {
		return NA.because("no action was named with --call")
	}

	call := fmt.Sprintf("%.200s through %s", trial.Action, trial.Protocol)

	switch {
	case trial.Refusal != nil && trial.Refusal.Status != 0:
		return Fail.because("%s: HTTP %d", call, trial.Refusal.Status)
	case trial.Refusal != nil:
		return Fail.because("%s: the error %.80q", call, trial.Refusal.Code)
	case trial.Result.State != client.Done:
		return Partial.because("%s was accepted, and is %s", call, trial.Result.State)
	default:
		return Pass.because("%s gave its result", call)
	}
}
