package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
)

// An offer is one protocol's account of an action.
type offer struct {
	protocol string
	client.Action
}

// offers groups the actions by id, and returns the ids in order.
func (s *Site) offers() ([]string, map[string][]offer) {
	byID := map[string][]offer{}
	for _, agent := range s.agents {
		for _, action := range agent.Actions {
			id := fmt.Sprintf("%.200s", action.ID)
			byID[id] = append(byID[id], offer{agent.Protocol, action})
		}
	}
	return slices.Sorted(maps.Keys(byID)), byID
}

// everyAction wants each action to be good in at least one description.
func (s *Site) everyAction(good func(offer) bool, passed, failed string) verdict {
	ids, offers := s.offers()
	if len(ids) == 0 {
		return NA.because("there is no action")
	}
	faults := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.ContainsFunc(offers[id], good) })
	return share(len(ids), faults, passed, failed)
}

func actionsCallable(s *Site) verdict {
	ids, offers := s.offers()
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(offers[id], func(o offer) bool { return o.Unavailable == "" })
	})
	if len(ids) == 0 {
		return Fail.because("no description gives an action with an endpoint")
	}
	return Pass.because("%s: %s", count(len(ids), "action"), some(ids, ", "))
}

func actionsDescribed(s *Site) verdict {
	return s.everyAction(func(o offer) bool {
		text := strings.TrimSpace(o.Description)
		return text != "" && !strings.EqualFold(text, o.ID) && !slices.Contains(o.Aliases, text)
	}, "each action has a description", "no description")
}

func actionsEffect(s *Site) verdict {
	return s.everyAction(func(o offer) bool { return o.Effect != client.Unknown }, "each action is known to read or to write", "an unknown effect")
}

func actionsEndpoints(s *Site) verdict {
	var origins, faults []string
	for _, agent := range s.agents {
		for _, action := range agent.Actions {
			origin := originOf(strings.Split(action.Endpoint, " ")[0])
			name := fmt.Sprintf("%.150s", origin)
			if origin == (wire.Origin{}) || slices.Contains(origins, name) || len(origins) == 100 {
				continue
			}
			origins = append(origins, name)
			if !origin.Secure() || wire.IsLoopback(origin.Hostname()) && !wire.IsLoopback(s.origin.Hostname()) {
				faults = append(faults, name)
			}
		}
	}
	if origins == nil {
		return NA.because("there is no endpoint")
	}
	return share(len(origins), faults, "calls go to "+some(origins, ", "), "plain HTTP, or an address that only the server can reach")
}

func (s *Site) protocols() (names []string) {
	for _, agent := range s.agents {
		names = append(names, agent.Protocol)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func sameNames(s *Site) verdict {
	names := map[string][]string{} // the protocols that use each
	var protocols, said []string
	for _, agent := range s.agents {
		name := strings.ToLower(strings.Join(strings.Fields(agent.Name), " "))
		if name != "" && !slices.Contains(names[name], agent.Protocol) {
			names[name], said = append(names[name], agent.Protocol), append(said, fmt.Sprintf("%.80q in %s", agent.Name, agent.Protocol))
			protocols = append(protocols, agent.Protocol)
		}
	}
	slices.Sort(protocols)
	if protocols = slices.Compact(protocols); len(protocols) < 2 {
		return NA.because("fewer than two protocols name the agent")
	}
	for _, users := range names {
		if len(users) == len(protocols) {
			return Pass.because("%s give the same name", strings.Join(protocols, ", "))
		}
	}
	return Fail.because("%s", some(said, ", "))
}

func sameActions(s *Site) verdict {
	ids, offers := s.offers()
	protocols := slices.DeleteFunc(s.protocols(), func(p string) bool {
		return !slices.ContainsFunc(s.agentsOf(p), func(a client.Agent) bool { return len(a.Actions) > 0 })
	})
	if len(protocols) < 2 {
		return NA.because("fewer than two protocols list actions")
	}
	var faults []string
	for _, id := range ids {
		without := slices.DeleteFunc(slices.Clone(protocols), func(p string) bool {
			return slices.ContainsFunc(offers[id], func(o offer) bool { return o.protocol == p })
		})
		if len(without) > 0 {
			faults = append(faults, fmt.Sprintf("%s (not in %s)", id, strings.Join(without, " or ")))
		}
	}
	return share(len(ids), faults, strings.Join(protocols, ", ")+" list the same "+count(len(ids), "action"), "not in every protocol")
}

// sameArguments leaves out an offer that requires nothing: it may only have no schema.
func sameArguments(s *Site) verdict {
	ids, offers := s.offers()
	compared, faults := 0, []string(nil)
	for _, id := range ids {
		required := map[string]string{}
		for _, o := range offers[id] {
			var names []string
			for _, p := range o.Parameters() {
				if p.Required {
					names = append(names, p.Name)
				}
			}
			if slices.Sort(names); names != nil {
				required[o.protocol] = strings.Join(names, " ")
			}
		}
		protocols := slices.Sorted(maps.Keys(required))
		if len(protocols) < 2 {
			continue
		}
		compared++
		if i := slices.IndexFunc(protocols, func(p string) bool { return required[p] != required[protocols[0]] }); i > 0 {
			faults = append(faults, fmt.Sprintf("%s (%.80q in %s, %.80q in %s)", id, required[protocols[0]], protocols[0], required[protocols[i]], protocols[i]))
		}
	}
	if compared == 0 {
		return NA.because("no action has required arguments in two protocols")
	}
	return share(compared, faults, "they agree for "+count(compared, "action"), "the required arguments differ")
}

// A Trial is a call of an action that the user named.
type Trial struct {
	Protocol, Action string
	// Result is set, or else Refusal.
	Result  *client.Result
	Refusal *client.Error
}

// liveCall quotes nothing of the answer, which is the caller's own and may change.
func liveCall(s *Site) verdict {
	t := s.trial
	switch {
	case t == nil:
		return NA.because("no action was named with --call")
	case t.Refusal != nil && t.Refusal.Status != 0:
		return Fail.because("%.200s through %s: HTTP %d", t.Action, t.Protocol, t.Refusal.Status)
	case t.Refusal != nil:
		return Fail.because("%.200s through %s: the error %.80q", t.Action, t.Protocol, t.Refusal.Code)
	case t.Result.State != client.Done:
		return Partial.because("%.200s through %s was accepted, and is %s", t.Action, t.Protocol, t.Result.State)
	}
	return Pass.because("%.200s through %s gave its result", t.Action, t.Protocol)
}
