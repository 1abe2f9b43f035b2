package audit

import (
	"regexp"
	"slices"

	"github.com/didwba/didwba/internal/httpcache"
	"github.com/didwba/didwba/internal/wire"
)

// dataMediaType matches a Content-Type of JSON or YAML, such as application/ld+json.
var dataMediaType = regexp.MustCompile(`(?i)^[^;]*[/+.-](json|ya?ml|openapi)\s*(;|$)`)

func usesHTTPS(site *Site) verdict {
	home := site.pages[homePath]

	switch {
	case site.origin.Scheme == "https":
		return Pass.because("%s has a trusted certificate", site.origin)
	case wire.IsLoopback(site.origin.Hostname()):
		return NA.because("the site is on loopback")
	case home.url.Scheme == "https":
		return Pass.because("it redirects to %s", wire.OriginOf(home.url))
	default:
		return Fail.because("%s is plain HTTP", site.origin)
	}
}

// everyDocument judges whether each description, collection and interface is served well.
func (s *Site) everyDocument(isGood func(servedDocument) bool, passed, failed string) verdict {
	if len(s.documents) == 0 {
		return NA.because("there is no description")
	}

	var faulty []string
	for _, served := range s.documents {
		if !isGood(served) {
			faulty = append(faulty, served.name)
		}
	}

	return tally{
		total:  len(s.documents),
		faulty: faulty,
		passed: passed + " on " + count(len(s.documents), "document"),
		failed: failed,
	}.verdict()
}

func allowsOrigins(site *Site) verdict {
	return site.everyDocument(allowsOtherOrigin, "any origin is allowed", "other origins are not allowed")
}

// allowsOtherOrigin wants exactly one header, since browsers refuse two.
func allowsOtherOrigin(served servedDocument) bool {
	allowed := served.crossOrigin.header.Values("Access-Control-Allow-Origin")

	return len(allowed) == 1 && (allowed[0] == "*" || allowed[0] == otherOrigin)
}

func cacheable(site *Site) verdict {
	hasBoth := func(served servedDocument) bool { return hasLifetime(served) && hasValidator(served) }
	hasEither := func(served servedDocument) bool { return hasLifetime(served) || hasValidator(served) }

	judged := site.everyDocument(hasBoth,
		"a lifetime and a validator",
		"no lifetime in Cache-Control, or no ETag or Last-Modified")

	if judged.status == Fail && slices.ContainsFunc(site.documents, hasEither) {
		judged.status = Partial
	}

	return judged
}

func hasLifetime(served servedDocument) bool {
	return !httpcache.ForbidsStoring(served.header) && httpcache.StatesLifetime(served.header)
}

// hasValidator reports whether a cache can store the document and later ask if it has changed.
func hasValidator(served servedDocument) bool {
	if httpcache.ForbidsStoring(served.header) {
		return false
	}

	return served.header.Get("ETag") != "" || served.header.Get("Last-Modified") != ""
}

func mediaTypes(site *Site) verdict {
	hasDataType := func(served servedDocument) bool {
		return dataMediaType.MatchString(served.header.Get("Content-Type"))
	}

	return site.everyDocument(hasDataType, "a JSON or YAML type", "the Content-Type is not JSON or YAML")
}
