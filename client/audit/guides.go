package audit

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// crawlers are the groups of a robots.txt that the audit looks at.
var crawlers = []string{"*", "GPTBot", "ClaudeBot", "Google-Extended", "PerplexityBot", "CCBot"}

// linkHeaderTarget finds the URLs in a Link header.
var linkHeaderTarget = regexp.MustCompile(`<([^>]*)>`)

// missingFile is the verdict on a file that the site does not serve.
func missingFile(missing page) verdict {
	if missing.wasSkipped() {
		return NA.because("%s", missing.fault())
	}

	return Fail.because("%s", missing.fault())
}

func llmsPresent(site *Site) verdict {
	llms := site.pages[llmsPath]
	if !llms.isFile() {
		return missingFile(llms)
	}

	lines := textfile.Lines(llms.text)

	switch {
	case len(lines) == 0 || strings.HasPrefix(lines[0], "{"):
		return Fail.because("%s is empty, or JSON", llms.name)
	case !strings.HasPrefix(lines[0], "# "):
		return Partial.because("%s does not start with a # heading", llms.name)
	default:
		return Pass.because("%s starts with %.80q", llms.name, lines[0])
	}
}

func llmsLinks(site *Site) verdict {
	llms := site.pages[llmsPath]
	if !llms.isFile() || site.agents == nil {
		return NA.because("there is no llms.txt, or no description")
	}

	for _, served := range site.documents {
		if bytes.Contains(llms.text, []byte(served.url.EscapedPath())) {
			return Pass.because("it links to %s", served.name)
		}
	}

	return Fail.because("it links to no description")
}

func homeLinks(site *Site) verdict {
	if site.agents == nil {
		return NA.because("there is no description")
	}

	home := site.pages[homePath]
	if home.status != http.StatusOK {
		return missingFile(home)
	}

	links := linksByElement(home)

	declared := site.linkedDocuments(home, links["link"])
	if len(declared) > 0 {
		return Pass.because("it links to %s", firstFew(declared, ", "))
	}

	anchored := site.linkedDocuments(home, links["a"])
	if len(anchored) > 0 {
		return Partial.because("only an <a> element leads to %s", firstFew(anchored, ", "))
	}

	return Fail.because("no <link> element or Link header leads to a description")
}

// linksByElement returns a page's links by the name of their element. A Link header counts as
// a <link> element.
func linksByElement(home page) map[string][]string {
	links := map[string][]string{}

	linkHeader := strings.Join(home.header.Values("Link"), ",")
	for _, match := range linkHeaderTarget.FindAllStringSubmatch(linkHeader, -1) {
		links["link"] = append(links["link"], match[1])
	}

	tokenizer := html.NewTokenizer(bytes.NewReader(home.text))
	for tokenizer.Next() != html.ErrorToken {
		element := tokenizer.Token()

		for _, attribute := range element.Attr {
			if attribute.Key == "href" {
				links[element.Data] = append(links[element.Data], attribute.Val)
			}
		}
	}

	return links
}

// linkedDocuments names the site's documents that any of a page's links leads to.
func (s *Site) linkedDocuments(from page, links []string) []string {
	linkedPaths := map[string]bool{}
	for _, link := range links {
		address, err := from.url.Parse(strings.TrimSpace(link))
		if err == nil {
			linkedPaths[address.Path] = true
		}
	}

	var names []string
	for _, served := range s.documents {
		// The name is the path before any redirect.
		if linkedPaths[served.url.Path] || linkedPaths[served.name] {
			names = append(names, served.name)
		}
	}

	return names
}

func robotsPresent(site *Site) verdict {
	robotsFile := site.pages[robotsPath]
	if !robotsFile.isFile() {
		return missingFile(robotsFile)
	}

	rules := robots.Parse(robotsFile.text)

	named := filter(crawlers, rules.Names)
	if len(named) == 0 {
		return Partial.because("it has no rules for * or for a known agent")
	}

	return Pass.because("it has rules for %s", strings.Join(named, ", "))
}

func robotsAllows(site *Site) verdict {
	robotsFile := site.pages[robotsPath]
	if robotsFile.status >= http.StatusInternalServerError {
		return Fail.because("%s, which crawlers must take as a ban on everything", robotsFile.fault())
	}
	if !robotsFile.isFile() {
		return NA.because("there is no robots.txt")
	}

	rules := robots.Parse(robotsFile.text)
	paths := site.pathsForCrawlers(wire.OriginOf(robotsFile.url))

	var shutOut []string
	for _, crawler := range crawlers {
		for _, path := range paths {
			if !rules.Allows(crawler, path) {
				shutOut = append(shutOut, crawler+" from "+site.shortName(path))
				break
			}
		}
	}

	return tally{
		total:  len(crawlers),
		faulty: shutOut,
		passed: "all may read " + firstFew(paths, ", "),
		failed: "it shuts out",
	}.verdict()
}

// pathsForCrawlers returns what an agent must be allowed to read at an origin: the descriptions
// and llms.txt, or the home page if there are neither.
func (s *Site) pathsForCrawlers(origin wire.Origin) []string {
	var paths []string
	for _, served := range s.documents {
		if wire.OriginOf(served.url) == origin {
			paths = append(paths, served.url.RequestURI())
		}
	}

	if s.pages[llmsPath].isFile() {
		paths = append(paths, llmsPath)
	}

	if len(paths) == 0 {
		return []string{homePath}
	}

	return paths
}
