package doctor

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/httpcache"
)

// longestCacheLifetime is the longest that a didwba resolver keeps a document.
const longestCacheLifetime = 5 * time.Minute

// checkHeaders only warns, because a verifier reads the document whatever its headers say.
func checkHeaders(fetched *fetchResult) verdict {
	response := fetched.response
	if response == nil || response.StatusCode != http.StatusOK {
		return skipped("the host did not serve the document a second time")
	}

	var faults, wanted []string

	addFault := func(fault, wantedHeader string) {
		faults = append(faults, fault)
		wanted = append(wanted, wantedHeader)
	}

	contentType := mediaType(response.Header)
	if !isDocumentType(contentType) {
		addFault("the content type is "+strconv.Quote(contentType), "Content-Type: application/json")
	}

	allowedOrigin := response.Header.Get("Access-Control-Allow-Origin")
	if allowedOrigin != "*" && allowedOrigin != probeOrigin {
		addFault("CORS keeps browsers from reading it", "Access-Control-Allow-Origin: *")
	}

	lifetime, stated := httpcache.Longest(response.Header, time.Now())
	if !stated {
		addFault("no Cache-Control limits how long a cache keeps a replaced key", "Cache-Control: max-age=60")
	} else if lifetime > longestCacheLifetime {
		addFault("a cache may keep a replaced key for "+lifetime.String(), "Cache-Control: max-age=60")
	}

	if len(faults) > 0 {
		return warned("%.400s", strings.Join(faults, "; ")).
			withFix("serve it with '%s'", strings.Join(wanted, "', '"))
	}

	return passed("content type, CORS and caching are right")
}

func mediaType(header http.Header) string {
	name, _, _ := mime.ParseMediaType(header.Get("Content-Type"))

	return name
}

func isDocumentType(mediaType string) bool {
	switch mediaType {
	case "application/json", "application/did", "application/did+json", "application/did+ld+json":
		return true
	default:
		return false
	}
}
