package anp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
)

const maxInterfaces = 1000

var (
	errNoInterface = errors.New("it is not OpenAPI, OpenRPC or a list of endpoints or methods")
	errExpanded    = fmt.Errorf("%w: the site's interfaces expand too far", document.ErrLimit)
)

// An entry is one of a description's interfaces.
type entry struct {
	node
	url     string
	natural bool
	fetch   *fetch // if url is that of a document
}

// family returns "http" if the URL is the endpoint itself, the name of a protocol that
// is only listed, or "" if there is a document whose content decides.
func (e *entry) family() string {
	switch protocol := e.text("protocol"); strings.ToLower(append(strings.FieldsFunc(protocol, isSeparator), "")[0]) {
	case "mcp", "webrtc", "a2a", "grpc", "websocket", "ws", "wss", "graphql":
		return protocol
	case "http", "https", "rest":
		if e.get("content") == nil && (e.get("method") != nil || e.get("name") != nil || !namesFile(e.url)) {
			return "http"
		}
	}
	return ""
}

func isSeparator(r rune) bool { return strings.ContainsRune(" /+-", r) }

func namesFile(address string) bool {
	address, _, _ = strings.Cut(strings.ToLower(address), "?")
	return slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(address))
}

// entries starts to fetch the interface documents, the structured ones first.
func (r *reader) entries(ctx context.Context, group *sync.WaitGroup, d *description) []*entry {
	var structured, natural []*entry
	for i, raw := range d.root.list("interfaces") {
		if i == maxInterfaces {
			r.Report(d.URL, fmt.Errorf("only its first %d interfaces are read", maxInterfaces))
			break
		}

		n := entryOf(raw, "url")
		e := &entry{node: n, url: n.link(d.doc, "url", "endpoint", "id"), natural: n.is("NaturalLanguageInterface")}

		if e.natural {
			natural = append(natural, e)
		} else {
			structured = append(structured, e)
		}
	}

	entries := slices.Concat(structured, natural)
	started := map[string]*fetch{}

	for _, e := range entries {
		if e.family() == "" && e.url != "" && e.get("content") == nil {
			if started[e.url] == nil {
				started[e.url] = r.start(ctx, group, d.Provenance, e.url)
			}
			e.fetch = started[e.url]
		}
	}
	return entries
}

func (r *reader) addInterface(d *description, e *entry) {
	if family := e.family(); family != "" && family != "http" {
		address := cmp.Or(e.url, e.text("url"), "it has no URL")
		d.Notes = append(d.Notes, fmt.Sprintf("its %.40s interface is listed and not called: %s", family, address))

		return
	}

	api, err := r.apiOf(d, e)
	switch {
	case err != nil && e.fetch != nil:
		r.Report(e.url, err)
	case err != nil:
		r.Report(d.URL, fmt.Errorf("interface %.100q: %w", e.text("name", "description", "protocol", "type"), err))
	}

	needsHuman := e.flag("humanAuthorization")

	for _, action := range api.actions {
		action.NeedsHuman = action.NeedsHuman || needsHuman

		// An interface document may come from another origin than the description.
		if e.fetch != nil {
			action.Provenance = e.fetch.doc.Provenance
		}
		if e.natural {
			action.Notes = append(action.Notes, "it takes natural language")
		}

		d.Actions = append(d.Actions, action)
	}
}

func (r *reader) apiOf(d *description, e *entry) (_ api, err error) {
	switch content := e.get("content"); {
	case r.bytes < 0:
		return api{}, errExpanded
	case e.fetch != nil:
		if err := e.fetch.fault(); err != nil {
			return api{}, err
		}
		return r.api(e.fetch.doc, e.fetch.doc.JSON, d)
	case content != nil:
		if content[0] == '"' {
			if content, err = document.ToJSON([]byte(document.Lenient[string](content))); err != nil {
				r.bytes -= document.MaxSize / 2 // it may have taken that long to refuse
				return api{}, err
			}
		}
		return r.api(d.doc, content, d)
	case e.url == "":
		return api{}, errors.New("it has neither content nor an http or https URL")
	}
	return api{actions: []client.Action{r.endpoint(d.doc, d.refs, e.node, e.url)}}, nil
}

// An api is what an interface document offers.
type api struct {
	title, description string
	actions            []client.Action
}

// api reads an interface that is in doc, or all of it. owner is nil if the caller
// named the document, which then has to be plainer about what it is.
func (r *reader) api(doc *client.Document, content json.RawMessage, owner *description) (found api, err error) {
	root := nodeOf(content)
	info, short := nodeOf(root.get("info")), nodeOf(root.get("interface"))
	found = api{title: info.text("title"), description: info.text("description")}
	switch spec, err := openapi.Load(content); {
	case err == nil:
		found.actions = r.operations(doc, spec)
	case !errors.Is(err, openapi.ErrNotOpenAPI):
		return api{}, err
	case short.get("endpoints") != nil:
		found = api{short.text("name", "title"), short.text("description"), r.endpoints(doc, content, short)}
	case root.get("methods") != nil && (owner != nil || root.get("openrpc", "jsonrpc") != nil || root.text("protocolType") == "ANP"):
		found.actions = r.methods(doc, content, owner)
	default:
		r.bytes -= len(content)
		return api{}, errNoInterface
	}
	r.bytes -= len(content)
	for _, a := range found.actions {
		if r.bytes -= len(a.InputSchema) + len(a.Endpoint) + 256; a.Unavailable != "" {
			r.ReportAction(doc.URL.String(), a.ID, fmt.Errorf("%.100q cannot be called: %s", a.ID, a.Unavailable))
		}
	}
	return found, nil
}

// distinct gives each action an id of its own. One that several interfaces offer is
// kept once, with the most caution that any of them asks for.
func distinct(actions []client.Action) (kept []client.Action) {
	index, count := map[string]int{}, map[string]int{}
	for _, a := range actions {
		if i, taken := index[a.ID]; taken {
			first := &kept[i]
			same := a.Endpoint == first.Endpoint && slices.Equal(a.Aliases, first.Aliases)
			if first.Unavailable != "" || a.Unavailable == "" && same && a.Effect == client.Write && first.Effect != client.Write {
				*first, a = a, *first
			}
			if same || a.Unavailable != "" {
				first.NeedsHuman = first.NeedsHuman || a.NeedsHuman
				continue
			}
			for id := a.ID; taken; _, taken = index[a.ID] {
				count[id]++
				a.ID = fmt.Sprint(id, "-", count[id]+1)
			}
		}
		index[a.ID], kept = len(kept), append(kept, a)
	}
	return kept
}

// chooseServer returns the first that is on the document's origin, or else the first.
func chooseServer(doc *client.Document, servers []string) (chosen string) {
	for _, server := range servers {
		address := doc.Resolve(server)
		if len(address) > maxURL {
			continue
		}
		if sameOrigin(doc, address) {
			return address
		}
		chosen = cmp.Or(chosen, address)
	}
	return chosen
}

// effectOf reads x-effect, which is this project's extension.
func effectOf(n node) client.Effect {
	if effect := client.Effect(strings.ToLower(n.text("x-effect"))); effect == client.Read || effect == client.Write {
		return effect
	}
	return client.Unknown
}
