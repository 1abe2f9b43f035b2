package anp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
)

const maxAgents = 200

var errNoCollection = client.WithCode(client.ProblemWrongKind, errors.New(`it is not a collection of agent descriptions: it has no "items"`))

func isCollection(root node) bool {
	items := root.list("items")
	return root.is("CollectionPage") && root.get("items") != nil || len(items) > 0 && nodeOf(items[0]).is("AgentDescription")
}

// A listing is what a collection's pages have said so far.
type listing struct {
	unread []client.Agent
	next   string
	// nextFrom is the provenance of the page that named next.
	nextFrom client.Provenance
	pages    map[string]bool
	items    map[string]bool
}

// collection spends the budget on whole agents first. The rest, and those that cannot
// be fetched, are listed as the collection names them.
func (r *reader) collection(ctx context.Context, first *client.Document) (agents []client.Agent) {
	l := &listing{pages: map[string]bool{}, items: map[string]bool{}}
	r.page(l, first)
	for r.documents > 0 && (l.next != "" || len(l.unread) > 0) {
		if l.next != "" && 2*len(l.unread) < r.documents {
			r.nextPage(ctx, l)
			continue
		}
		n := min(len(l.unread), (r.documents+1)/2) // half is kept for their interfaces
		agents, l.unread = append(agents, r.listed(ctx, l.unread[:n])...), l.unread[n:]
	}
	if l.next != "" {
		r.Report(l.next, client.ErrTooManyDocuments)
	}
	if len(l.unread) > 0 {
		r.Report(first.URL.String(), fmt.Errorf("%d of its agents are %w", len(l.unread), client.ErrTooManyDocuments))
	}
	seen := map[string]bool{} // two links may redirect to one description
	return slices.DeleteFunc(append(agents, l.unread...), func(a client.Agent) bool {
		defer func() { seen[a.URL] = true }()
		return seen[a.URL]
	})
}

func (r *reader) nextPage(ctx context.Context, l *listing) {
	address := l.next
	l.pages[address] = true
	l.next = ""

	var group sync.WaitGroup
	f := r.start(ctx, &group, l.nextFrom, address)
	group.Wait()

	switch err := f.fault(); {
	case err != nil:
		r.Report(address, err)
	case nodeOf(f.doc.JSON).get("items", "next") == nil:
		r.Report(address, errNoCollection)
	default:
		r.page(l, f.doc)
	}
}

func (r *reader) page(l *listing, doc *client.Document) {
	root := nodeOf(doc.JSON)
	address := doc.URL.String()
	l.pages[address] = true

	for i, raw := range root.list("items") {
		item := entryOf(raw, "url")
		switch link := item.link(doc, "id", "url"); {
		case len(l.items) == maxAgents:
			r.Report(address, fmt.Errorf("only the first %d agents are listed", maxAgents))
			return
		case link == "":
			r.Report(address, fmt.Errorf("item %d has no http or https URL", i+1))
		case !l.items[link]:
			l.items[link] = true
			l.unread = append(l.unread, client.Agent{
				Name:        item.text("name"),
				Description: item.text("description"),
				URL:         link,
				Provenance:  doc.Provenance,
				Notes:       []string{"its description was not read; discover its URL to see its actions"},
			})
		}
	}

	switch next := cmp.Or(root.link(doc, "next"), nodeOf(root.get("next")).link(doc, "id", "url")); {
	case next == "":
	case l.pages[next]:
		r.Report(address, errors.New("its next page is one already read, so the pages form a cycle"))
	case !sameOrigin(doc, next):
		r.Report(address, fmt.Errorf("its next page is on another origin, and was not read: %s", next))
	default:
		l.next = next
		l.nextFrom = doc.Provenance
	}
}

// listed reads the descriptions that items link to.
func (r *reader) listed(ctx context.Context, items []client.Agent) []client.Agent {
	var group sync.WaitGroup
	fetches := make([]*fetch, len(items))
	for i, item := range items {
		fetches[i] = r.start(ctx, &group, item.Provenance, item.URL)
	}
	group.Wait()

	var docs []*client.Document
	var unread []client.Agent
	for i, f := range fetches {
		err := f.fault()
		// Being listed stands in for a description's marker.
		if err == nil && !isDescription(nodeOf(f.doc.JSON)) && nodeOf(f.doc.JSON).get("interfaces") == nil {
			err = client.WithCode(client.ProblemWrongKind, errors.New("it is not an ANP agent description"))
		}
		if err == nil {
			docs = append(docs, f.doc)
			continue
		}

		r.Report(items[i].URL, err)
		if f.err != nil {
			unread = append(unread, items[i])
		}
	}
	return append(r.agents(ctx, docs), unread...)
}

func sameOrigin(doc *client.Document, address string) bool {
	u, err := url.Parse(address)
	return err == nil && wire.OriginOf(u) == wire.OriginOf(doc.URL)
}
