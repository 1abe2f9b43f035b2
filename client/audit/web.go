package audit

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/wire"
)

// absent is the verdict on a file that is not there.
func absent(p page) verdict {
	if p.skipped() {
		return NA.because("%s", p.fault())
	}
	return Fail.because("%s", p.fault())
}

func llmsPresent(s *Site) verdict {
	p := s.places[llmsPath]
	switch lines := textfile.Lines(p.text); {
	case p.fault() != "":
		return absent(p)
	case len(lines) == 0 || strings.HasPrefix(lines[0], "{"):
		return Fail.because("%s is empty, or JSON", p.name)
	case !strings.HasPrefix(lines[0], "# "):
		return Partial.because("%s does not start with a # heading", p.name)
	default:
		return Pass.because("%s starts with %.80q", p.name, lines[0])
	}
}

func llmsLinks(s *Site) verdict {
	p := s.places[llmsPath]
	if p.fault() != "" || s.agents == nil {
		return NA.because("there is no llms.txt, or no description")
	}
	for _, d := range s.documents {
		if bytes.Contains(p.text, []byte(d.url.EscapedPath())) {
			return Pass.because("it links to %s", d.name)
		}
	}
	return Fail.because("it links to no description")
}

var linkHeader = regexp.MustCompile(`<([^>]*)>`)

func homeLinks(s *Site) verdict {
	home := s.places["/"]
	if s.agents == nil {
		return NA.because("there is no description")
	} else if home.status != http.StatusOK {
		return absent(home)
	}
	links := map[string][]string{}
	for _, match := range linkHeader.FindAllStringSubmatch(strings.Join(home.header.Values("Link"), ","), -1) {
		links["link"] = append(links["link"], match[1])
	}
	for tokens := html.NewTokenizer(bytes.NewReader(home.text)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		for _, attribute := range token.Attr {
			if attribute.Key == "href" {
				links[token.Data] = append(links[token.Data], attribute.Val)
			}
		}
	}
	linked := func(element string) (names []string) {
		paths := map[string]bool{}
		for _, link := range links[element] {
			if u, err := home.url.Parse(strings.TrimSpace(link)); err == nil {
				paths[u.Path] = true
			}
		}
		for _, d := range s.documents {
			if paths[d.url.Path] || paths[d.name] {
				names = append(names, d.name)
			}
		}
		return names
	}
	if names := linked("link"); names != nil {
		return Pass.because("it links to %s", some(names, ", "))
	} else if names := linked("a"); names != nil {
		return Partial.because("only an <a> element leads to %s", some(names, ", "))
	}
	return Fail.because("no <link> element or Link header leads to a description")
}

// crawlers are the groups of a robots.txt that matter here.
var crawlers = []string{"*", "GPTBot", "ClaudeBot", "Google-Extended", "PerplexityBot", "CCBot"}

func robotsPresent(s *Site) verdict {
	p := s.places[robotsPath]
	if p.fault() != "" {
		return absent(p)
	}
	file := robots.Parse(p.text)
	if named := slices.DeleteFunc(slices.Clone(crawlers), func(agent string) bool { return !file.Names(agent) }); len(named) > 0 {
		return Pass.because("it has rules for %s", strings.Join(named, ", "))
	}
	return Partial.because("it has no rules for * or for a known agent")
}

func robotsAllows(s *Site) verdict {
	p := s.places[robotsPath]
	if p.status >= http.StatusInternalServerError {
		return Fail.because("%s, which crawlers must take as a ban on everything", p.fault())
	} else if p.fault() != "" {
		return NA.because("there is no robots.txt")
	}
	var paths []string
	for _, d := range s.documents {
		if wire.OriginOf(d.url) == wire.OriginOf(p.url) {
			paths = append(paths, d.url.RequestURI())
		}
	}
	if s.places[llmsPath].fault() == "" {
		paths = append(paths, llmsPath)
	} else if paths == nil {
		paths = []string{"/"}
	}
	file, shut := robots.Parse(p.text), []string(nil)
	for _, agent := range crawlers {
		if i := slices.IndexFunc(paths, func(path string) bool { return !file.Allows(agent, path) }); i >= 0 {
			shut = append(shut, agent+" from "+s.short(paths[i]))
		}
	}
	return share(len(crawlers), shut, "all may read "+some(paths, ", "), "it shuts out")
}

func usesHTTPS(s *Site) verdict {
	switch home := s.places["/"]; {
	case s.origin.Scheme == "https":
		return Pass.because("%s has a trusted certificate", s.origin)
	case wire.IsLoopback(s.origin.Hostname()):
		return NA.because("the site is on loopback")
	case home.url.Scheme == "https":
		return Pass.because("it redirects to %s", wire.OriginOf(home.url))
	}
	return Fail.because("%s is plain HTTP", s.origin)
}

func (s *Site) everyDocument(good func(served) bool, passed, failed string) verdict {
	if s.documents == nil {
		return NA.because("there is no description")
	}
	var faults []string
	for _, d := range s.documents {
		if !good(d) {
			faults = append(faults, d.name)
		}
	}
	return share(len(s.documents), faults, passed+" on "+count(len(s.documents), "document"), failed)
}

func allowsOrigins(s *Site) verdict {
	return s.everyDocument(func(d served) bool {
		allowed := d.crossOrigin.header.Values("Access-Control-Allow-Origin") // browsers refuse two
		return slices.Equal(allowed, []string{"*"}) || slices.Equal(allowed, []string{otherOrigin})
	}, "any origin is allowed", "other origins are not allowed")
}

var lifetime = regexp.MustCompile(`(?i)max-age=\d|no-cache`)

func cacheable(s *Site) verdict {
	control := func(d served) string { return strings.ToLower(strings.Join(d.header.Values("Cache-Control"), ",")) }
	stored := func(d served) bool { return !strings.Contains(control(d), "no-store") }
	timed := func(d served) bool { return stored(d) && lifetime.MatchString(control(d)) }
	tagged := func(d served) bool { return stored(d) && d.header.Get("ETag")+d.header.Get("Last-Modified") != "" }
	v := s.everyDocument(func(d served) bool { return timed(d) && tagged(d) }, "a lifetime and a validator", "no lifetime in Cache-Control, or no ETag or Last-Modified")
	if v.status == Fail && (slices.ContainsFunc(s.documents, timed) || slices.ContainsFunc(s.documents, tagged)) {
		v.status = Partial
	}
	return v
}

var dataType = regexp.MustCompile(`(?i)^[^;]*[/+.-](json|ya?ml|openapi)\s*(;|$)`)

func mediaTypes(s *Site) verdict {
	return s.everyDocument(func(d served) bool { return dataType.MatchString(d.header.Get("Content-Type")) }, "a JSON or YAML type", "the Content-Type is not JSON or YAML")
}
