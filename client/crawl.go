package client

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"mime"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/internal/document"
)

// maxLinks bounds what one document adds to a tree.
const maxLinks = 100

// A Node is a linked document. If it was not read, Problem says why.
type Node struct {
	Link
	Problem string  `json:"problem,omitempty"`
	Links   []*Node `json:"links,omitempty"`
}

// A crawl is the state of one [Client.Crawl].
type crawl struct {
	seen map[string]bool
	// unread is the next level of the tree.
	unread []linkedNode
}

// A linkedNode is a node with the provenance of the document that links to it.
type linkedNode struct {
	*Node
	from Provenance
}

// Crawl follows the agents' links, nearest first, for [MaxDocuments] documents
// with their descriptions. It fetches no endpoint and no media.
func (c *Client) Crawl(ctx context.Context, site *Site) (roots []*Node) {
	state := crawl{seen: map[string]bool{}}
	for _, agent := range site.Agents {
		state.seen[agent.URL] = true
	}

	for _, agent := range site.Agents {
		root := &Node{Link: Link{agent.URL, agent.Name}}
		roots = append(roots, root)
		state.adopt(root, agent.Provenance, agent.Links)
	}

	budget := MaxDocuments - len(roots)
	for len(state.unread) > 0 {
		level := state.unread
		state.unread = nil

		docs := make([]*Document, len(level))
		var reading sync.WaitGroup

		for i, node := range level {
			switch {
			case isMedia(node.URL):
				node.Problem = "not fetched, since it is media"
			case site.HasEndpoint(node.URL):
				node.Problem = "not fetched, since it is an action's endpoint"
			case budget <= 0:
				node.Problem = ErrTooManyDocuments.Error()
			default:
				budget--
				reading.Go(func() { docs[i] = c.readNode(ctx, node) })
			}
		}
		reading.Wait()

		for i, doc := range docs {
			if doc != nil {
				state.adopt(level[i].Node, doc.Provenance, doc.Links())
			}
		}
	}

	return roots
}

// adopt adds the links that are new to the tree below parent.
func (c *crawl) adopt(parent *Node, from Provenance, links []Link) {
	for _, link := range links {
		if c.seen[link.URL] || len(parent.Links) >= maxLinks {
			continue
		}
		c.seen[link.URL] = true

		child := &Node{Link: link}
		parent.Links = append(parent.Links, child)
		c.unread = append(c.unread, linkedNode{child, from})
	}
}

// HasEndpoint reports whether a GET of address could run one of the site's actions.
func (s *Site) HasEndpoint(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	return slices.ContainsFunc(s.Agents, func(agent Agent) bool {
		return slices.ContainsFunc(agent.Actions, func(a Action) bool { return strings.Split(a.Endpoint, "?")[0] == address })
	})
}

func isMedia(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	kind, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(address)), "/")
	return kind == "image" || kind == "video" || kind == "audio" || slices.Contains([]string{".mp4", ".mp3", ".pdf", ".zip"}, path.Ext(address))
}

// readNode returns nil after it has given the node its problem.
func (c *Client) readNode(ctx context.Context, node linkedNode) *Document {
	doc, err := c.Follow(ctx, node.from, node.URL)
	if err == nil {
		err = doc.Err
	}
	if err != nil {
		node.Problem = err.Error()
		return nil
	}

	about := document.Lenient[struct {
		Name string
		Info struct{ Title string }
	}](doc.JSON)
	node.Title = cmp.Or(about.Name, about.Info.Title, node.Title)

	return doc
}

// Links returns the first hundred documents that linked data points to, by "@id"
// or "url". What only names a server, a vocabulary or an example is left out.
func (d *Document) Links() (links []Link) {
	skipped := []string{"@context", "servers", "paths", "components", "methods", "endpoints", "actions", "supportedInterfaces", "additionalInterfaces", "info", "image", "logo", "proof"}
	var walk func(value any, nested bool)
	walk = func(value any, nested bool) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				walk(item, nested)
			}
		case map[string]any:
			text := func(name string) string { s, _ := v[name].(string); return s }
			address := d.Resolve(cmp.Or(text("@id"), text("url")))
			if nested && address != "" && address != d.URL.String() && !strings.EqualFold(text("protocol"), "http") && len(links) < maxLinks {
				links = append(links, Link{address, cmp.Or(text("name"), text("description"))})
			}
			for _, name := range slices.Sorted(maps.Keys(v)) {
				if !slices.Contains(skipped, name) {
					walk(v[name], true)
				}
			}
		}
	}
	var root any
	if json.Unmarshal(d.JSON, &root) == nil {
		walk(root, false)
	}
	return links
}
