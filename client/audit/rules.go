package audit

// A Rule says what a signal is. Its ID never changes, since baselines hold it.
type Rule struct {
	ID     string `json:"id"`
	Group  string `json:"group"`
	Title  string `json:"title"`
	Weight int    `json:"weight"`
	// Checks is left out of a report.
	Checks string `json:"checks,omitempty"`
	Fix    string `json:"fix"`

	judge func(*Site) verdict
}

// Rules returns every signal's rule, in the order of a report.
func Rules() []Rule {
	const (
		descriptions, actions, identity, guides, transport = "Descriptions", "Actions", "Identity", "Guides", "HTTP"

		orGateway = " 'didwba gateway --openapi FILE' serves one."
		faults    = " Partial if it has faults and an action can still be called."
		mend      = "Mend what the evidence names; 'didwba discover TARGET' lists every fault."
		oneSource = "Make all descriptions from one source, as 'didwba gateway --openapi FILE' does."
	)
	return []Rule{
		{"anp.present", descriptions, "An ANP description is published", 8,
			collectionPath + " leads to an agent description. Partial if one is found only by its URL or its DID.",
			"List an agent description in " + collectionPath + "." + orGateway, anp.present},
		{"anp.valid", descriptions, "The ANP documents are valid", 4,
			"The collection, its descriptions and their interfaces can be read, and each agent has a name." + faults, mend, anp.valid},
		{"a2a.present", descriptions, "An A2A card is published", 8,
			a2aFormat.path + " is an agent card. Partial if there is one only elsewhere, such as at the path from before 0.3.",
			"Serve an agent card at " + a2aFormat.path + "." + orGateway, a2aFormat.present},
		{"a2a.valid", descriptions, "The A2A card is valid", 4,
			"The card has its required members, an endpoint and skills with ids, and no members that A2A does not define." + faults, mend, a2aFormat.valid},
		{"a2a.version", descriptions, "The A2A card keeps to its version", 3,
			"The card's layout is that of the version it claims, and each interface has a binding and a version. Partial for a version before 0.3, for leftovers of 0.3, and for a card that varies with no Vary header.",
			"For 1.0, list supportedInterfaces with url, protocolBinding and protocolVersion, and use securityRequirements. For 0.3, give url and protocolVersion 0.3.0.", cardVersion},
		{"awas.present", descriptions, "An AWAS manifest is published", 6,
			manifestPath + " is a manifest. Partial if there is one only behind a link.",
			"Serve a manifest at " + manifestPath + "." + orGateway, awas.present},
		{"awas.valid", descriptions, "The AWAS manifest is valid", 3,
			"Each action has an id, a method and an endpoint, and its schema can be read." + faults, mend, awas.valid},
		{"agent-json.present", descriptions, "An agent.json is published", 5,
			agentJSONPath + " has a message_endpoint. The other formats that use this path do not count.",
			"Serve " + agentJSONPath + " with your actions and an inbox." + orGateway, agentJSON.present},
		{"agent-json.valid", descriptions, "The agent.json is valid", 2,
			"It has a name and an inbox, and each action has its own name and a schema that can be read." + faults, mend, agentJSON.valid},
		{"agent-native.valid", descriptions, "The Agent Native manifest is valid", 3,
			"If the site has a manifest, its capabilities and actions can be read. Having none costs nothing." + faults, mend, native.valid},

		{"actions.callable", actions, "An agent has something to call", 10,
			"Some description, in any protocol, gives an action with an HTTP endpoint.",
			"Describe your API to agents. From an OpenAPI file, 'didwba gateway --openapi FILE' serves all four descriptions, and 'didwba describe' writes static ones.", actionsCallable},
		{"actions.described", actions, "Each action says what it does", 4,
			"Each action has a description that is more than its id, in at least one protocol.",
			"Give each action a sentence; in OpenAPI, a summary. An agent chooses by it.", actionsDescribed},
		{"actions.effect", actions, "Reads are told from writes", 3,
			"For each action, some description shows whether it reads or writes. A careful client asks a person before any other.",
			"Give each action's HTTP method in an OpenAPI interface or an AWAS manifest, or mark it with x-effect: read or write.", actionsEffect},
		{"actions.endpoints", actions, "Endpoints are HTTPS and public", 4,
			"No endpoint is plain HTTP across a network, and a public site names no loopback address. Endpoints are not contacted.",
			"Name the public https origin in each description, not the address that the server listens on.", actionsEndpoints},
		{"actions.live", actions, "A named action really runs", 6,
			"Only with --call ACTION: the call gives a result. Partial if the answer is still to come, or the agent asks for more.",
			"Run the same action with 'didwba call' to see the whole answer, and 'didwba doctor URL' if it is a 401.", liveCall},
		{"consistent.name", actions, "The protocols agree on the name", 1,
			"One name for the agent is found in every protocol that gives one.", oneSource, sameNames},
		{"consistent.actions", actions, "The protocols list the same actions", 3,
			"Each action's id is in every protocol that lists actions.", oneSource, sameActions},
		{"consistent.arguments", actions, "The protocols agree on arguments", 2,
			"An action has the same required arguments in every protocol that requires any.", oneSource, sameArguments},

		{"didwba.declared", identity, "did:wba is declared", 3,
			"Some description names did:wba among its ways to authenticate.",
			"Add the scheme didwba to the ANP securityDefinitions, and the HTTP scheme DIDWba to the card's securitySchemes.", schemeDeclared},
		{"didwba.challenge", identity, "Unsigned callers get a did:wba challenge", 6,
			"A made-up path, or a usual one, answers 401 with WWW-Authenticate: DIDWba. If did:wba is declared and only actions are protected, it cannot be checked.",
			"Put 'didwba gateway' or the verifier middleware in front of the service, so that callers need no account.", challenge},
		{"didwba.did", identity, "The agent has a DID that resolves", 4,
			"An ANP description or a card's signature names a DID, whose document is published, valid and in force.",
			"Run 'didwba new' and 'didwba publish', then name the DID in the descriptions with 'didwba describe --identity NAME'.", agentDID},
		{"didwba.proof", identity, "The descriptions are signed", 3,
			"Each ANP description and A2A card has a valid signature by a DID's key. One bad signature fails.",
			"Sign them with 'didwba describe --identity NAME', and again after each change.", proofs},

		{"llms.present", guides, "An llms.txt is published", 6,
			llmsPath + " is Markdown that starts with a # heading. Partial without the heading; HTML, XML and JSON fail.",
			"Serve " + llmsPath + ": a # heading with the site's name, a summary, and links.", llmsPresent},
		{"llms.links", guides, "llms.txt leads to a description", 2,
			"It holds the path of a description that is really served.",
			"Link to each description from " + llmsPath + ".", llmsLinks},
		{"home.links", guides, "The home page leads to a description", 2,
			"A <link> element or a Link header of / names a description that is really served. Partial for an <a> element.",
			`Serve a public home page with, for example, <link rel="ai-actions" href="` + manifestPath + `">.`, homeLinks},
		{"robots.present", guides, "A robots.txt is published", 2,
			robotsPath + " has a group for *, GPTBot, ClaudeBot, Google-Extended, PerplexityBot or CCBot.",
			"Serve " + robotsPath + " with at least 'User-agent: *' and 'Allow: /'.", robotsPresent},
		{"robots.agents", guides, "robots.txt lets agents in", 3,
			"*, GPTBot, ClaudeBot, Google-Extended, PerplexityBot and CCBot may read the descriptions and llms.txt, or with neither the home page.",
			"Add 'Allow: /.well-known/' and 'Allow: " + llmsPath + "', and the paths in the evidence, to each group that shuts them out.", robotsAllows},

		{"http.https", transport, "The site uses HTTPS", 6,
			"The site has a trusted certificate, or redirects to an origin that has. Plain HTTP on loopback is not judged.",
			"Serve the site over HTTPS. A DID's document is fetched no other way.", usesHTTPS},
		{"http.cors", transport, "Agents in a browser can read the descriptions", 4,
			"Each description, collection and interface allows a request from any origin.",
			"Send 'Access-Control-Allow-Origin: *' with each of them.", allowsOrigins},
		{"http.caching", transport, "The descriptions can be cached", 3,
			"Each has max-age or no-cache in Cache-Control, and an ETag or Last-Modified. Partial for one of the two.",
			"Send 'Cache-Control: public, max-age=300' and an ETag with each of them.", cacheable},
		{"http.media-type", transport, "The descriptions have the right type", 2,
			"Each has a JSON or YAML Content-Type.",
			"Send 'Content-Type: application/json'. Static hosts need telling for " + collectionPath + ", which has no extension.", mediaTypes},
	}
}
