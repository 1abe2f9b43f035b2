package anp

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/protocol/anp"
)

// maxAgents bounds the agents that are listed from one collection.
const maxAgents = 200

var (
	errNoCollection  = errors.New(`it is not a collection of agent descriptions: it has no "items"`)
	errNoDescription = errors.New("it is not an ANP agent description")
)

// A listing is what the pages of a collection have said so far.
type listing struct {
	// unread holds the agents whose descriptions have not been fetched, as the collection names them.
	unread []client.Agent

	// nextPage is the URL of the page to read next, or "".
	nextPage string
	// nextPageFrom is the provenance of the page that links to nextPage.
	nextPageFrom client.Provenance

	// seenPages and seenAgents hold URLs.
	seenPages  map[string]bool
	seenAgents map[string]bool
}

// readCollection reads the agents of a collection, within the limit on documents. It fetches a further page
// only if the agents that are known so far leave documents to spare. An agent that is past the limit or
// cannot be fetched is returned with only what the collection says of it.
func (r *reader) readCollection(ctx context.Context, firstPage *client.Document) []client.Agent {
	list := &listing{seenPages: map[string]bool{}, seenAgents: map[string]bool{}}
	r.readPage(list, firstPage)

	var agents []client.Agent
	for r.documentsLeft > 0 && (list.nextPage != "" || len(list.unread) > 0) {
		// An agent is expected to need two documents: its description and one interface.
		hasDocumentsToSpare := 2*len(list.unread) < r.documentsLeft
		if list.nextPage != "" && hasDocumentsToSpare {
			r.readNextPage(ctx, list)
			continue
		}

		// Half of the documents are kept for the interfaces of this batch.
		batchSize := min(len(list.unread), (r.documentsLeft+1)/2)
		agents = append(agents, r.readListed(ctx, list.unread[:batchSize])...)
		list.unread = list.unread[batchSize:]
	}

	if list.nextPage != "" {
		r.visit.Report(list.nextPage, client.ErrTooManyDocuments)
	}
	if len(list.unread) > 0 {
		err := fmt.Errorf("%d of its agents are %w", len(list.unread), client.ErrTooManyDocuments)
		r.visit.Report(firstPage.URL.String(), err)
	}

	return uniqueAgents(append(agents, list.unread...))
}

// uniqueAgents keeps the first agent of each URL, since two links may redirect to one description.
func uniqueAgents(agents []client.Agent) []client.Agent {
	var unique []client.Agent
	seen := map[string]bool{}

	for _, agent := range agents {
		if !seen[agent.URL] {
			seen[agent.URL] = true
			unique = append(unique, agent)
		}
	}
	return unique
}

func (r *reader) readNextPage(ctx context.Context, list *listing) {
	address := list.nextPage
	list.seenPages[address] = true
	list.nextPage = ""

	var group sync.WaitGroup
	fetched := r.startFetch(ctx, &group, list.nextPageFrom, address)
	group.Wait()

	doc, err := fetched.document()
	if err != nil {
		r.visit.Report(address, err)
		return
	}
	if !anp.MayBeNextPage(doc.JSON) {
		r.visit.Report(address, wrongKind(errNoCollection))
		return
	}

	r.readPage(list, doc)
}

// readPage adds a page's agents and its link to the next page to the listing.
func (r *reader) readPage(list *listing, doc *client.Document) {
	page := anp.ReadCollection(doc.JSON, doc)
	address := doc.URL.String()
	list.seenPages[address] = true

	for i, item := range page.Items {
		if len(list.seenAgents) == maxAgents {
			r.visit.Report(address, pastLimit(fmt.Errorf("only the first %d agents are listed", maxAgents)))
			return
		}
		if item.URL == "" {
			r.visit.Report(address, fmt.Errorf("item %d has no http or https URL", i+1))
			continue
		}
		if list.seenAgents[item.URL] {
			continue
		}

		list.seenAgents[item.URL] = true
		list.unread = append(list.unread, client.Agent{
			Name:        item.Name,
			Description: item.Description,
			URL:         item.URL,
			Provenance:  doc.Provenance,
			Notes:       []string{"its description was not read; discover its URL to see its actions"},
		})
	}

	if page.Next == "" {
		return
	}

	switch {
	case list.seenPages[page.Next]:
		r.visit.Report(address, errors.New("its next page is one already read, so the pages form a cycle"))
	case !sameOrigin(doc, page.Next):
		r.visit.Report(address, fmt.Errorf("its next page is on another origin, and was not read: %s", page.Next))
	default:
		list.nextPage = page.Next
		list.nextPageFrom = doc.Provenance
	}
}

// readListed fetches and reads the descriptions of listed agents. An agent whose description cannot be
// fetched is returned as it was listed, and one whose URL leads to something else is dropped.
func (r *reader) readListed(ctx context.Context, listed []client.Agent) []client.Agent {
	var group sync.WaitGroup
	fetches := make([]*fetch, len(listed))
	for i, agent := range listed {
		fetches[i] = r.startFetch(ctx, &group, agent.Provenance, agent.URL)
	}
	group.Wait()

	var descriptions []*client.Document
	var unread []client.Agent

	for i, agent := range listed {
		doc, err := fetches[i].document()

		switch {
		case fetches[i].err != nil: // The request failed, so the agent may still exist.
			r.visit.Report(agent.URL, err)
			unread = append(unread, agent)
		case err != nil:
			r.visit.Report(agent.URL, err)
		case !anp.MayBeDescription(doc.JSON):
			r.visit.Report(agent.URL, wrongKind(errNoDescription))
		default:
			descriptions = append(descriptions, doc)
		}
	}

	agents := r.readDescriptions(ctx, descriptions)
	return append(agents, unread...)
}
