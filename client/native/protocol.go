package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

const (
	manifestRelation = "https://agent-web.dev/rels/agent-manifest"
	maxActions       = 200
)

// Protocol lists a site's actions. Each is previewed before consent is asked, and its
// result is the receipt. [client.Call.Resume] takes the id of a preview.
type Protocol struct{}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "agent-native" }

// Probe implements [client.Protocol].
func (Protocol) Probe(ctx context.Context, v *client.Visit) []client.Agent {
	var alias *client.Document
	var probing sync.WaitGroup
	probing.Go(func() { alias = v.Probe(ctx, "/.well-known/agent.json", nil) })
	usual := v.Probe(ctx, "/agent/manifest.json", nil)
	probing.Wait()
	for _, doc := range []*client.Document{usual, alias} {
		if s := newSite(v.Calls, doc); s != nil {
			return s.agents(ctx, v)
		} else if doc != nil && document.Lenient[header](doc.JSON).Protocol == protocolID {
			v.Report(doc.URL.String(), errors.New("the manifest has no endpoints"))
		}
	}
	home, _ := v.Base.Parse("/") // a valid reference
	for _, page := range slices.Compact([]string{v.Base.String(), home.String()}) {
		if doc, err := v.Get(ctx, page, nil); err == nil {
			if agents := advertised(ctx, v, doc); agents != nil {
				return agents
			}
		}
	}
	return nil
}

// Read implements [client.Protocol].
func (p Protocol) Read(ctx context.Context, v *client.Visit, doc *client.Document) []client.Agent {
	if s := newSite(v.Calls, doc); s != nil {
		return s.agents(ctx, v)
	}
	if document.Lenient[header](doc.JSON).Protocol != protocolID {
		return nil
	}
	if agents := p.Probe(ctx, v); agents != nil { // doc is a list of capabilities
		return agents
	}
	return []client.Agent{{URL: doc.URL.String(), Provenance: doc.Provenance, Actions: actionsIn(v, doc, nil)}}
}

// advertised follows a page's Link header to a manifest.
func advertised(ctx context.Context, v *client.Visit, page *client.Document) []client.Agent {
	for link := range strings.SplitSeq(strings.Join(page.Header.Values("Link"), ","), "<") {
		target, parameters, _ := strings.Cut(link, ">")
		words := strings.FieldsFunc(strings.ToLower(parameters), func(r rune) bool { return strings.ContainsRune("\t \";,=", r) })
		address := page.Resolve(target)
		if address == "" || !slices.Contains(words, manifestRelation) {
			continue
		}

		doc, err := v.Follow(ctx, page.Provenance, address, nil)
		if s := newSite(v.Calls, doc); s != nil {
			return s.agents(ctx, v)
		}
		v.Report(address, cmp.Or(err, errors.New("it is advertised as a manifest, and is none")))
	}
	return nil
}

func (s *Site) agents(ctx context.Context, v *client.Visit) []client.Agent {
	agent := client.Agent{URL: s.url.String(), Provenance: s.provenance, Notes: s.notes()}

	address, err := s.endpoint("capabilities", s.manifest.Endpoints.Capabilities)
	if err != nil {
		v.Report(agent.URL, err)
		return []client.Agent{agent}
	}

	capabilities, err := v.Follow(ctx, s.provenance, address.String(), nil)
	if err != nil {
		v.Report(address.String(), err)
		return []client.Agent{agent}
	}

	agent.Actions = actionsIn(v, capabilities, s)

	return []client.Agent{agent}
}

func (s *Site) notes() (notes []string) {
	m := s.manifest

	if m.Version != protocolVersion {
		notes = append(notes, fmt.Sprintf("it is of version %.20q, and is read as %s", m.Version, protocolVersion))
	}

	if strings.EqualFold(m.Authentication.Scheme, "bearer") {
		notes = append(notes, "it asks for a bearer token")
	}

	if u, own := s.resolve(cmp.Or(m.Endpoints.Commits, m.Endpoints.Capabilities)); u != nil && !own {
		notes = append(notes, fmt.Sprintf(
			"it names endpoints at %s://%.100s; their paths are used on the manifest's own origin", u.Scheme, u.Host))
	}

	return notes
}

// actionsIn reads a list of capabilities. With no site, its actions are only listed.
func actionsIn(v *client.Visit, doc *client.Document, s *Site) (actions []client.Action) {
	listed := document.Lenient[Capabilities](doc.JSON).Actions
	if listed == nil {
		v.Report(doc.URL.String(), cmp.Or(doc.Err, errors.New("it has no list of actions")))
	}
	if len(listed) > maxActions {
		v.Report(doc.URL.String(), fmt.Errorf("only its first %d actions are read", maxActions))
		listed = listed[:maxActions]
	}
	for _, a := range listed {
		if a.Name == "" {
			v.Report(doc.URL.String(), errors.New("an action has no name"))
			continue
		}

		action := client.Action{
			ID:          a.Name,
			Description: cmp.Or(a.Description, a.Title),
			Effect:      client.Write,
			NeedsHuman:  a.RequiresConfirmation,
			Provenance:  doc.Provenance,
		}

		if a.Risk != "" {
			action.Notes = append(action.Notes, "the site rates its risk as "+a.Risk)
		}
		// Only a note: a checkout empties the cart, and must still be resumable.
		if a.UnavailableReason != "" {
			action.Notes = append(action.Notes, "not available just now: "+a.UnavailableReason)
		}
		var err error
		if a.InputSchema != nil {
			action.InputSchema, err = document.NewRefs(a.InputSchema).Schema(a.InputSchema)
		}
		if err = cmp.Or(err, s.bind(&action)); err != nil {
			action.Unavailable = strings.TrimPrefix(err.Error(), client.ErrUnavailable.Error()+": ")
		}
		actions = append(actions, action)
	}
	return actions
}

func (s *Site) bind(action *client.Action) error {
	if s == nil {
		return ErrNoManifest
	}
	u, err := s.previewURL(action.ID)
	if err != nil {
		return err
	}
	action.Endpoint = u.String()
	action.Runner = runner{site: s, action: *action}
	return nil
}
