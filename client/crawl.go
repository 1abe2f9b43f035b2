package client

import (
	"cmp"
	"context"
	"mime"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/didwba/didwba/internal/document"
)

// A Node is a linked document. If it was not read, Problem says why.
type Node struct {
	Link
	Problem string  `json:"problem,omitempty"`
	Links   []*Node `json:"links,omitempty"`
}

// A crawl is the state of one [Client.Crawl].
type crawl struct {
	// seen has the URLs that are in the tree.
	seen map[string]bool
	// unread is the next level of the tree.
	unread []linkedNode
}

// A linkedNode is a node with the provenance of the document that links to it.
type linkedNode struct {
	*Node
	from Provenance
}

// Crawl follows the links of a site's agents, nearest first, and returns one tree for each
// agent. It reads [MaxDocuments] documents, the descriptions included. It fetches no endpoint
// and no media.
func (c *Client) Crawl(ctx context.Context, site *Site) []*Node {
	state := crawl{seen: map[string]bool{}}
	for _, agent := range site.Agents {
		state.seen[agent.URL] = true
	}

	var roots []*Node
	for _, agent := range site.Agents {
		root := &Node{Link: Link{URL: agent.URL, Title: agent.Name}}
		roots = append(roots, root)
		state.addLinks(root, agent.Provenance, agent.Links)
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
				state.addLinks(level[i].Node, doc.Provenance, doc.Links())
			}
		}
	}

	return roots
}

// addLinks puts the links that are new to the tree below parent.
func (c *crawl) addLinks(parent *Node, from Provenance, links []Link) {
	for _, link := range links {
		if c.seen[link.URL] || len(parent.Links) >= maxLinks {
			continue
		}
		c.seen[link.URL] = true

		child := &Node{Link: link}
		parent.Links = append(parent.Links, child)
		c.unread = append(c.unread, linkedNode{Node: child, from: from})
	}
}

// isMedia judges an address by the extension of its path.
func isMedia(address string) bool {
	extension := path.Ext(withoutQuery(address))

	kind, _, _ := strings.Cut(mime.TypeByExtension(extension), "/")
	if kind == "image" || kind == "video" || kind == "audio" {
		return true
	}

	return slices.Contains([]string{".mp4", ".mp3", ".pdf", ".zip"}, extension)
}

// readNode fetches a node's document and gives the node its title. If the document cannot be
// read, it gives the node its problem and returns nil.
func (c *Client) readNode(ctx context.Context, node linkedNode) *Document {
	doc, err := c.Follow(ctx, node.from, node.URL)
	if err != nil {
		node.Problem = err.Error()
		return nil
	}
	if doc.Err != nil {
		node.Problem = doc.Err.Error()
		return nil
	}

	// A description has a name, and an OpenAPI file has a title.
	type titled struct {
		Name string
		Info struct{ Title string }
	}
	about := document.Lenient[titled](doc.JSON)
	node.Title = cmp.Or(about.Name, about.Info.Title, node.Title)

	return doc
}
