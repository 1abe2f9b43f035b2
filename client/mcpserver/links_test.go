package mcpserver

import (
	"fmt"
	"testing"

	"github.com/didwba/didwba/client"
)

func TestTheNewestLinksCanAlwaysBeFetched(t *testing.T) {
	const linksPerSite = 300

	var links linkSet
	for i := range 2 * maxLinks / linksPerSite {
		agent := client.Agent{URL: fmt.Sprintf("https://site%d.test/", i)}
		for j := range linksPerSite {
			agent.Links = append(agent.Links, client.Link{URL: fmt.Sprint(agent.URL, j)})
		}

		links.add(linksOfSite(&client.Site{Agents: []client.Agent{agent}}))

		for _, link := range agent.Links {
			if _, ok := links.provenance(link.URL); !ok {
				t.Fatalf("%s was forgotten at once", link.URL)
			}
		}
	}

	if _, ok := links.provenance("https://site0.test/"); ok {
		t.Error("the set grew past its limit")
	}
}

func TestALinkToAnEndpointCannotBeFetched(t *testing.T) {
	agent := client.Agent{
		URL:     "https://site.test/ad.json",
		Links:   []client.Link{{URL: "https://site.test/buy?item=1"}},
		Actions: []client.Action{{Endpoint: "https://site.test/buy"}},
	}

	links := linksOfSite(&client.Site{Agents: []client.Agent{agent}})
	if _, ok := links[agent.URL]; !ok || len(links) != 1 {
		t.Errorf("got %v, want only the description", links)
	}
}
