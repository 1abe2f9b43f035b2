package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

const (
	// protocolName is the value of [client.Agent.Protocol].
	protocolName = "agent-native"
	// maxActions is the most actions that are read from one list of capabilities.
	maxActions = 200
)

// Protocol lets a [client.Client] discover and call the actions of Agent Native Web.
//
// Each action is previewed before consent is asked, and its result is the receipt.
// [client.Call.Resume] takes the id of a preview.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string {
	return protocolName
}

// Probe implements [client.Protocol]. It tries the two standard paths, and then the Link headers of the
// target's page and of the home page.
func (Protocol) Probe(ctx context.Context, visit *client.Visit) []client.Agent {
	if site := probeStandardPaths(ctx, visit); site != nil {
		return site.agents(ctx, visit)
	}

	home, _ := visit.Base.Parse("/") // This reference always parses.
	pageURLs := slices.Compact([]string{visit.Base.String(), home.String()})

	for _, pageURL := range pageURLs {
		page, err := visit.Get(ctx, pageURL, nil)
		if err != nil {
			continue
		}

		if site := followManifestLinks(ctx, visit, page); site != nil {
			return site.agents(ctx, visit)
		}
	}

	return nil
}

// Read implements [client.Protocol]. It accepts a manifest or a list of capabilities.
func (p Protocol) Read(ctx context.Context, visit *client.Visit, doc *client.Document) []client.Agent {
	if site := newSite(visit.Calls, doc); site != nil {
		return site.agents(ctx, visit)
	}
	if !claimsProtocol(doc) {
		return nil
	}

	// The document is a list of capabilities. Its actions can be called only through the site's manifest.
	if agents := p.Probe(ctx, visit); agents != nil {
		return agents
	}

	actions := readActions(visit, doc, nil)

	return []client.Agent{{URL: doc.URL.String(), Provenance: doc.Provenance, Actions: actions}}
}

// claimsProtocol reports whether a document says that it belongs to Agent Native Web.
func claimsProtocol(doc *client.Document) bool {
	return document.Lenient[nativeprotocol.Header](doc.JSON).Protocol == nativeprotocol.ProtocolID
}

// probeStandardPaths fetches both standard paths at once, and returns the site of the first manifest, or nil.
func probeStandardPaths(ctx context.Context, visit *client.Visit) *Site {
	var wellKnown *client.Document
	var probing sync.WaitGroup
	probing.Go(func() {
		wellKnown = visit.Probe(ctx, nativeprotocol.WellKnownPath, nil)
	})
	usual := visit.Probe(ctx, nativeprotocol.ManifestPath, nil)
	probing.Wait()

	for _, doc := range []*client.Document{usual, wellKnown} {
		if site := newSite(visit.Calls, doc); site != nil {
			return site
		}

		if doc != nil && claimsProtocol(doc) {
			report(visit, doc.URL.String(), client.ProblemInvalid, "the manifest has no endpoints")
		}
	}

	return nil
}

// followManifestLinks returns the site of the first manifest that a page's Link headers lead to, or nil.
func followManifestLinks(ctx context.Context, visit *client.Visit, page *client.Document) *Site {
	for _, link := range manifestLinks(page.Header) {
		address := page.Resolve(link)
		if address == "" {
			continue
		}

		doc, err := visit.Follow(ctx, page.Provenance, address, nil)
		if err != nil {
			visit.Report(address, err)
			continue
		}

		if site := newSite(visit.Calls, doc); site != nil {
			return site
		}
		report(visit, address, client.ProblemWrongKind, "it is advertised as a manifest, and is none")
	}

	return nil
}

// manifestLinks returns the targets of the Link headers that have the manifest's relation.
func manifestLinks(header http.Header) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune("\t \";,=", r) }
	links := strings.Join(header.Values("Link"), ",")

	var targets []string
	for link := range strings.SplitSeq(links, "<") {
		target, parameters, _ := strings.Cut(link, ">")

		words := strings.FieldsFunc(strings.ToLower(parameters), isSeparator)
		if slices.Contains(words, nativeprotocol.ManifestRelation) {
			targets = append(targets, target)
		}
	}

	return targets
}

// report notes a problem of the document at an address.
func report(visit *client.Visit, address string, code client.ProblemCode, message string) {
	visit.Report(address, client.WithCode(code, errors.New(message)))
}

// agents returns the site as the one agent of a discovery. The agent has no actions if they cannot be fetched.
func (s *Site) agents(ctx context.Context, visit *client.Visit) []client.Agent {
	agent := client.Agent{URL: s.manifestURL.String(), Provenance: s.provenance, Notes: s.notes()}

	endpoint, err := s.endpoint("capabilities", s.manifest.Endpoints.Capabilities)
	if err != nil {
		visit.Report(agent.URL, client.WithCode(client.ProblemInvalid, err))
		return []client.Agent{agent}
	}

	capabilities, err := visit.Follow(ctx, s.provenance, endpoint.String(), nil)
	if err != nil {
		visit.Report(endpoint.String(), err)
		return []client.Agent{agent}
	}

	agent.Actions = readActions(visit, capabilities, s)

	return []client.Agent{agent}
}

// notes returns what a user should know about the manifest before calling the site.
func (s *Site) notes() []string {
	var notes []string

	if s.manifest.Version != nativeprotocol.Version {
		notes = append(notes, fmt.Sprintf(
			"it is of version %.20q, and is read as %s", s.manifest.Version, nativeprotocol.Version))
	}

	if strings.EqualFold(s.manifest.Authentication.Scheme, "bearer") {
		notes = append(notes, "it asks for a bearer token")
	}

	endpoint, sameOrigin := s.resolve(s.typicalEndpoint())
	if endpoint != nil && !sameOrigin {
		notes = append(notes, fmt.Sprintf(
			"it names endpoints at %s://%.100s; their paths are used on the manifest's own origin",
			endpoint.Scheme, endpoint.Host))
	}

	return notes
}

// readActions reads a list of capabilities. If site is nil, the actions are listed but cannot be called.
func readActions(visit *client.Visit, doc *client.Document, site *Site) []client.Action {
	address := doc.URL.String()
	listed := document.Lenient[nativeprotocol.Capabilities](doc.JSON).Actions

	switch {
	case listed == nil && doc.Err != nil:
		visit.Report(address, doc.Err)
	case listed == nil:
		report(visit, address, client.ProblemInvalid, "it has no list of actions")
	case len(listed) > maxActions:
		report(visit, address, client.ProblemLimit, fmt.Sprintf("only its first %d actions are read", maxActions))
		listed = listed[:maxActions]
	}

	var actions []client.Action
	for _, declared := range listed {
		if declared.Name == "" {
			report(visit, address, client.ProblemInvalid, "an action has no name")
			continue
		}

		actions = append(actions, newAction(declared, doc.Provenance, site))
	}

	return actions
}

// newAction translates an action into the client's model. The site may be nil.
func newAction(declared nativeprotocol.Action, provenance client.Provenance, site *Site) client.Action {
	action := client.Action{
		ID:          declared.Name,
		Description: cmp.Or(declared.Description, declared.Title),
		Effect:      client.Write,
		NeedsHuman:  declared.RequiresConfirmation,
		Provenance:  provenance,
	}

	if declared.Risk != "" {
		action.Notes = append(action.Notes, "the site rates its risk as "+declared.Risk)
	}

	// The action stays callable: a checkout empties the cart, and its commit must still be resumable.
	if declared.UnavailableReason != "" {
		action.Notes = append(action.Notes, "not available just now: "+declared.UnavailableReason)
	}

	var schemaErr error
	if declared.InputSchema != nil {
		action.InputSchema, schemaErr = document.NewRefs(declared.InputSchema).Schema(declared.InputSchema)
	}

	runnerErr := attachRunner(&action, site)
	if err := cmp.Or(schemaErr, runnerErr); err != nil {
		// Calling the action wraps this text in ErrUnavailable, which should not be said twice.
		action.Unavailable = strings.TrimPrefix(err.Error(), client.ErrUnavailable.Error()+": ")
	}

	return action
}

// attachRunner makes an action callable at a site. The site may be nil.
func attachRunner(action *client.Action, site *Site) error {
	if site == nil {
		return ErrNoManifest
	}

	endpoint, err := site.previewEndpoint(action.ID)
	if err != nil {
		return err
	}

	action.Endpoint = endpoint.String()
	action.Runner = runner{site: site, action: *action}

	return nil
}
