package mcpserver

import (
	"maps"
	"sync"

	"github.com/didwba/didwba/client"
)

// maxLinks is the number of links past which a [linkSet] starts afresh.
const maxLinks = 10_000

// A linkSet has the URLs that the tool fetch may get, each with the provenance of the document
// that links to it. The zero value is empty and ready for use.
//
// It is not a cache. A full cache turns away new entries in favour of old ones, and the newest
// links are the ones that the model is about to fetch.
type linkSet struct {
	mu    sync.Mutex
	byURL map[string]client.Provenance
}

// add keeps all the links of one answer. If the set is full, it first forgets the earlier links.
func (s *linkSet) add(links map[string]client.Provenance) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.byURL == nil || len(s.byURL) > maxLinks {
		s.byURL = map[string]client.Provenance{}
	}

	maps.Copy(s.byURL, links)
}

// provenance returns the provenance of the document that links to url, if one does.
func (s *linkSet) provenance(url string) (from client.Provenance, isLinked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	from, isLinked = s.byURL[url]

	return from, isLinked
}

// linksOfSite returns the URLs of a site's descriptions and of their links, but of no endpoint.
func linksOfSite(site *client.Site) map[string]client.Provenance {
	links := map[string]client.Provenance{}
	for _, agent := range site.Agents {
		links[agent.URL] = agent.Provenance

		for _, link := range agent.Links {
			links[link.URL] = agent.Provenance
		}
	}

	maps.DeleteFunc(links, func(url string, _ client.Provenance) bool { return site.HasEndpoint(url) })

	return links
}
