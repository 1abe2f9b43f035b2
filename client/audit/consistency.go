package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
)

// sameNames judges whether one name for the agent is found in every protocol that gives a name.
func sameNames(site *Site) verdict {
	protocolsByName := map[string][]string{}
	var named []client.Agent
	var evidence []string

	for _, agent := range site.agents {
		name := strings.ToLower(strings.Join(strings.Fields(agent.Name), " "))
		if name == "" || slices.Contains(protocolsByName[name], agent.Protocol) {
			continue
		}

		protocolsByName[name] = append(protocolsByName[name], agent.Protocol)
		named = append(named, agent)
		evidence = append(evidence, fmt.Sprintf("%.80q in %s", agent.Name, agent.Protocol))
	}

	protocols := protocolsOf(named)
	if len(protocols) < 2 {
		return NA.because("fewer than two protocols name the agent")
	}

	for _, using := range protocolsByName {
		if len(using) == len(protocols) {
			return Pass.because("%s give the same name", strings.Join(protocols, ", "))
		}
	}

	return Fail.because("%s", firstFew(evidence, ", "))
}

// sameActions judges whether each action is in every protocol that lists actions.
func sameActions(site *Site) verdict {
	withActions := filter(site.agents, func(agent client.Agent) bool { return len(agent.Actions) > 0 })

	protocols := protocolsOf(withActions)
	if len(protocols) < 2 {
		return NA.because("fewer than two protocols list actions")
	}

	groups := site.actionGroups()

	var faulty []string
	for _, group := range groups {
		lacking := filter(protocols, func(protocol string) bool { return !group.isOfferedIn(protocol) })
		if len(lacking) > 0 {
			faulty = append(faulty, fmt.Sprintf("%s (not in %s)", group.id, strings.Join(lacking, " or ")))
		}
	}

	return tally{
		total:  len(groups),
		faulty: faulty,
		passed: strings.Join(protocols, ", ") + " list the same " + count(len(groups), "action"),
		failed: "not in every protocol",
	}.verdict()
}

func (g actionGroup) isOfferedIn(protocol string) bool {
	return slices.ContainsFunc(g.offers, func(offered offer) bool { return offered.protocol == protocol })
}

// sameArguments judges whether each action requires the same arguments in every protocol.
func sameArguments(site *Site) verdict {
	compared := 0
	var faulty []string

	for _, group := range site.actionGroups() {
		required := group.requiredByProtocol()
		if len(required) < 2 {
			continue
		}
		compared++

		protocols := slices.Sorted(maps.Keys(required))
		first := protocols[0]

		for _, other := range protocols[1:] {
			if required[other] != required[first] {
				faulty = append(faulty, fmt.Sprintf("%s (%.80q in %s, %.80q in %s)",
					group.id, required[first], first, required[other], other))
				break
			}
		}
	}

	if compared == 0 {
		return NA.because("no action has required arguments in two protocols")
	}

	return tally{
		total:  compared,
		faulty: faulty,
		passed: "they agree for " + count(compared, "action"),
		failed: "the required arguments differ",
	}.verdict()
}

// requiredByProtocol returns the sorted names of the required arguments, as one string for each
// protocol. An offer that requires nothing is left out, since it may simply have no schema.
func (g actionGroup) requiredByProtocol() map[string]string {
	required := map[string]string{}

	for _, offered := range g.offers {
		var names []string
		for _, parameter := range offered.action.Parameters() {
			if parameter.Required {
				names = append(names, parameter.Name)
			}
		}
		slices.Sort(names)

		if len(names) > 0 {
			required[offered.protocol] = strings.Join(names, " ")
		}
	}

	return required
}
