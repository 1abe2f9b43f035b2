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

// Crawl follows the agents' links, nearest first, for [MaxDocuments] documents
// with their descriptions. It fetches no endpoint and no media.
func (c *Client) Crawl(ctx context.Context, site *Site) (roots []*Node) {
	seen := map[string]bool{}
	var level []*Node
	adopt := func(parent *Node, links []Link) {
		for _, link := range links {
			if !seen[link.URL] && len(parent.Links) < maxLinks {
				seen[link.URL] = true
				parent.Links = append(parent.Links, &Node{Link: link})
			}
		}
		level = append(level, parent.Links...)
	}
	for _, agent := range site.Agents {
		seen[agent.URL] = true
	}
	for _, agent := range site.Agents {
		roots = append(roots, &Node{Link: Link{agent.URL, agent.Name}})
		adopt(roots[len(roots)-1], agent.Links)
	}
	for left := MaxDocuments - len(roots); len(level) > 0; {
		nodes, found := level, make([][]Link, len(level))
		var all sync.WaitGroup
		for i, n := range nodes {
			switch {
			case isMedia(n.URL):
				n.Problem = "not fetched, since it is media"
			case site.HasEndpoint(n.URL):
				n.Problem = "not fetched, since it is an action's endpoint"
			case left <= 0:
				n.Problem = ErrTooManyDocuments.Error()
			default:
				left--
				all.Go(func() { found[i] = c.readNode(ctx, n) })
			}
		}
		all.Wait()
		level = nil
		for i, n := range nodes {
			adopt(n, found[i])
		}
	}
	return roots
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

func (c *Client) readNode(ctx context.Context, n *Node) []Link {
	doc, err := c.Fetch(ctx, n.URL)
	if err == nil {
		err = doc.Err
	}
	if err != nil {
		n.Problem = err.Error()
		return nil
	}
	about := document.Lenient[struct {
		Name string
		Info struct{ Title string }
	}](doc.JSON)
	n.Title = cmp.Or(about.Name, about.Info.Title, n.Title)
	return doc.Links()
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
