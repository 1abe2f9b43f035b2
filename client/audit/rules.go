package audit

import "slices"

// A Rule says what a signal is.
type Rule struct {
	// ID never changes, since stored baselines hold it.
	ID string `json:"id"`
	// Group is the heading under which a report shows the signal.
	Group string `json:"group"`
	Title string `json:"title"`
	// Weight is the signal's part in the score.
	Weight int `json:"weight"`
	// Checks says exactly what is judged. It is left out of a report.
	Checks string `json:"checks,omitempty"`
	// Fix tells the site's owner what to do.
	Fix string `json:"fix"`

	judge func(*Site) verdict
}

// Sentences that several rules share.
const (
	orUseGateway    = " 'didwba gateway --openapi FILE' serves one."
	partialIfFaulty = " Partial if it has faults and an action can still be called."
	mendFaults      = "Mend what the evidence names; 'didwba discover TARGET' lists every fault."
	useOneSource    = "Make all descriptions from one source, as 'didwba gateway --openapi FILE' does."
)

// Rules returns the rule of every signal, in the order of a report.
func Rules() []Rule {
	return slices.Concat(
		inGroup("Descriptions", descriptionRules()),
		inGroup("Actions", actionRules()),
		inGroup("Identity", identityRules()),
		inGroup("Guides", guideRules()),
		inGroup("HTTP", httpRules()),
	)
}

func inGroup(group string, rules []Rule) []Rule {
	for i := range rules {
		rules[i].Group = group
	}

	return rules
}

func descriptionRules() []Rule {
	return []Rule{{
		ID:     "anp.present",
		Title:  "An ANP description is published",
		Weight: 8,
		Checks: collectionPath + " leads to an agent description. Partial if one is found only by its URL or its DID.",
		Fix:    "List an agent description in " + collectionPath + "." + orUseGateway,
		judge:  anpFormat.present,
	}, {
		ID:     "anp.valid",
		Title:  "The ANP documents are valid",
		Weight: 4,
		Checks: "The collection, its descriptions and their interfaces can be read, and each agent has a name." +
			partialIfFaulty,
		Fix:   mendFaults,
		judge: anpFormat.valid,
	}, {
		ID:     "a2a.present",
		Title:  "An A2A card is published",
		Weight: 8,
		Checks: cardPath + " is an agent card. " +
			"Partial if there is one only elsewhere, such as at the path from before 0.3.",
		Fix:   "Serve an agent card at " + cardPath + "." + orUseGateway,
		judge: a2aFormat.present,
	}, {
		ID:     "a2a.valid",
		Title:  "The A2A card is valid",
		Weight: 4,
		Checks: "The card has its required members, an endpoint and skills with ids, " +
			"and no members that A2A does not define." + partialIfFaulty,
		Fix:   mendFaults,
		judge: a2aFormat.valid,
	}, {
		ID:     "a2a.version",
		Title:  "The A2A card keeps to its version",
		Weight: 3,
		Checks: "The card's layout is that of the version it claims, and each interface has a binding and a version. " +
			"Partial for a version before 0.3, for leftovers of 0.3, and for a card that varies with no Vary header.",
		Fix: "For 1.0, list supportedInterfaces with url, protocolBinding and protocolVersion, " +
			"and use securityRequirements. For 0.3, give url and protocolVersion 0.3.0.",
		judge: cardVersion,
	}, {
		ID:     "awas.present",
		Title:  "An AWAS manifest is published",
		Weight: 6,
		Checks: manifestPath + " is a manifest. Partial if there is one only behind a link.",
		Fix:    "Serve a manifest at " + manifestPath + "." + orUseGateway,
		judge:  awasFormat.present,
	}, {
		ID:     "awas.valid",
		Title:  "The AWAS manifest is valid",
		Weight: 3,
		Checks: "Each action has an id, a method and an endpoint, and its schema can be read." + partialIfFaulty,
		Fix:    mendFaults,
		judge:  awasFormat.valid,
	}, {
		ID:     "agent-json.present",
		Title:  "An agent.json is published",
		Weight: 5,
		Checks: agentJSONPath + " has a message_endpoint. The other formats that use this path do not count.",
		Fix:    "Serve " + agentJSONPath + " with your actions and an inbox." + orUseGateway,
		judge:  agentJSONFormat.present,
	}, {
		ID:     "agent-json.valid",
		Title:  "The agent.json is valid",
		Weight: 2,
		Checks: "It has a name and an inbox, and each action has its own name and a schema that can be read." +
			partialIfFaulty,
		Fix:   mendFaults,
		judge: agentJSONFormat.valid,
	}, {
		ID:     "agent-native.valid",
		Title:  "The Agent Native manifest is valid",
		Weight: 3,
		Checks: "If the site has a manifest, its capabilities and actions can be read. Having none costs nothing." +
			partialIfFaulty,
		Fix:   mendFaults,
		judge: nativeFormat.valid,
	}}
}

func actionRules() []Rule {
	return []Rule{{
		ID:     "actions.callable",
		Title:  "An agent has something to call",
		Weight: 10,
		Checks: "Some description, in any protocol, gives an action with an HTTP endpoint.",
		Fix: "Describe your API to agents. From an OpenAPI file, 'didwba gateway --openapi FILE' " +
			"serves all four descriptions, and 'didwba describe' writes static ones.",
		judge: actionsCallable,
	}, {
		ID:     "actions.described",
		Title:  "Each action says what it does",
		Weight: 4,
		Checks: "Each action has a description that is more than its id, in at least one protocol.",
		Fix:    "Give each action a sentence; in OpenAPI, a summary. An agent chooses by it.",
		judge:  actionsDescribed,
	}, {
		ID:     "actions.effect",
		Title:  "Reads are told from writes",
		Weight: 3,
		Checks: "For each action, some description shows whether it reads or writes. " +
			"A careful client asks a person before any other.",
		Fix: "Give each action's HTTP method in an OpenAPI interface or an AWAS manifest, " +
			"or mark it with x-effect: read or write.",
		judge: actionsEffect,
	}, {
		ID:     "actions.endpoints",
		Title:  "Endpoints are HTTPS and public",
		Weight: 4,
		Checks: "No endpoint is plain HTTP across a network, and a public site names no loopback address. " +
			"Endpoints are not contacted.",
		Fix:   "Name the public https origin in each description, not the address that the server listens on.",
		judge: actionsEndpoints,
	}, {
		ID:     "actions.live",
		Title:  "A named action really runs",
		Weight: 6,
		Checks: "Only with --call ACTION: the call gives a result. " +
			"Partial if the answer is still to come, or the agent asks for more.",
		Fix: "Run the same action with 'didwba call' to see the whole answer, " +
			"and 'didwba doctor URL' if it is a 401.",
		judge: liveCall,
	}, {
		ID:     "consistent.name",
		Title:  "The protocols agree on the name",
		Weight: 1,
		Checks: "One name for the agent is found in every protocol that gives one.",
		Fix:    useOneSource,
		judge:  sameNames,
	}, {
		ID:     "consistent.actions",
		Title:  "The protocols list the same actions",
		Weight: 3,
		Checks: "Each action's id is in every protocol that lists actions.",
		Fix:    useOneSource,
		judge:  sameActions,
	}, {
		ID:     "consistent.arguments",
		Title:  "The protocols agree on arguments",
		Weight: 2,
		Checks: "An action has the same required arguments in every protocol that requires any.",
		Fix:    useOneSource,
		judge:  sameArguments,
	}}
}

func identityRules() []Rule {
	return []Rule{{
		ID:     "didwba.declared",
		Title:  "did:wba is declared",
		Weight: 3,
		Checks: "Some description names did:wba among its ways to authenticate.",
		Fix: "Add the scheme didwba to the ANP securityDefinitions, " +
			"and the HTTP scheme DIDWba to the card's securitySchemes.",
		judge: schemeDeclared,
	}, {
		ID:     "didwba.challenge",
		Title:  "Unsigned callers get a did:wba challenge",
		Weight: 6,
		Checks: "A made-up path, or a usual one, answers 401 with WWW-Authenticate: DIDWba. " +
			"If did:wba is declared and only actions are protected, it cannot be checked.",
		Fix: "Put 'didwba gateway' or the verifier middleware in front of the service, " +
			"so that callers need no account.",
		judge: challenge,
	}, {
		ID:     "didwba.did",
		Title:  "The agent has a DID that resolves",
		Weight: 4,
		Checks: "An ANP description or a card's signature names a DID, " +
			"whose document is published, valid and in force.",
		Fix: "Run 'didwba new' and 'didwba publish', " +
			"then name the DID in the descriptions with 'didwba describe --identity NAME'.",
		judge: agentDID,
	}, {
		ID:     "didwba.proof",
		Title:  "The descriptions are signed",
		Weight: 3,
		Checks: "Each ANP description and A2A card has a valid signature by a DID's key. One bad signature fails.",
		Fix:    "Sign them with 'didwba describe --identity NAME', and again after each change.",
		judge:  proofs,
	}}
}

func guideRules() []Rule {
	return []Rule{{
		ID:     "llms.present",
		Title:  "An llms.txt is published",
		Weight: 6,
		Checks: llmsPath + " is Markdown that starts with a # heading. " +
			"Partial without the heading; HTML, XML and JSON fail.",
		Fix:   "Serve " + llmsPath + ": a # heading with the site's name, a summary, and links.",
		judge: llmsPresent,
	}, {
		ID:     "llms.links",
		Title:  "llms.txt leads to a description",
		Weight: 2,
		Checks: "It holds the path of a description that is really served.",
		Fix:    "Link to each description from " + llmsPath + ".",
		judge:  llmsLinks,
	}, {
		ID:     "home.links",
		Title:  "The home page leads to a description",
		Weight: 2,
		Checks: "A <link> element or a Link header of / names a description that is really served. " +
			"Partial for an <a> element.",
		Fix:   `Serve a public home page with, for example, <link rel="ai-actions" href="` + manifestPath + `">.`,
		judge: homeLinks,
	}, {
		ID:     "robots.present",
		Title:  "A robots.txt is published",
		Weight: 2,
		Checks: robotsPath + " has a group for *, GPTBot, ClaudeBot, Google-Extended, PerplexityBot or CCBot.",
		Fix:    "Serve " + robotsPath + " with at least 'User-agent: *' and 'Allow: /'.",
		judge:  robotsPresent,
	}, {
		ID:     "robots.agents",
		Title:  "robots.txt lets agents in",
		Weight: 3,
		Checks: "*, GPTBot, ClaudeBot, Google-Extended, PerplexityBot and CCBot " +
			"may read the descriptions and llms.txt, or with neither the home page.",
		Fix: "Add 'Allow: /.well-known/' and 'Allow: " + llmsPath + "', and the paths in the evidence, " +
			"to each group that shuts them out.",
		judge: robotsAllows,
	}}
}

func httpRules() []Rule {
	return []Rule{{
		ID:     "http.https",
		Title:  "The site uses HTTPS",
		Weight: 6,
		Checks: "The site has a trusted certificate, or redirects to an origin that has. " +
			"Plain HTTP on loopback is not judged.",
		Fix:   "Serve the site over HTTPS. A DID's document is fetched no other way.",
		judge: usesHTTPS,
	}, {
		ID:     "http.cors",
		Title:  "Agents in a browser can read the descriptions",
		Weight: 4,
		Checks: "Each description, collection and interface allows a request from any origin.",
		Fix:    "Send 'Access-Control-Allow-Origin: *' with each of them.",
		judge:  allowsOrigins,
	}, {
		ID:     "http.caching",
		Title:  "The descriptions can be cached",
		Weight: 3,
		Checks: "Each has max-age or no-cache in Cache-Control, and an ETag or Last-Modified. " +
			"Partial for one of the two.",
		Fix:   "Send 'Cache-Control: public, max-age=300' and an ETag with each of them.",
		judge: cacheable,
	}, {
		ID:     "http.media-type",
		Title:  "The descriptions have the right type",
		Weight: 2,
		Checks: "Each has a JSON or YAML Content-Type.",
		Fix: "Send 'Content-Type: application/json'. " +
			"Static hosts need telling for " + collectionPath + ", which has no extension.",
		judge: mediaTypes,
	}}
}
