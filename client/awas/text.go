package awas

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
)

// isOneOf compares a site's text with words in lower case, and ignores case and surrounding space.
func isOneOf(text string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(text)))
}

// marshal returns the JSON of a value whose raw parts are known to be valid JSON.
func marshal(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// onOrigin returns the URL of a path on the origin of base.
func onOrigin(base *url.URL, path string) *url.URL {
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: path}
}

// resolve returns a link as an absolute http or https URL, or "".
func resolve(base *url.URL, link string) string {
	doc := client.Document{URL: base}
	return doc.Resolve(link)
}

// originOf returns the origin of an http or https URL, and "" for anything else.
func originOf(address string) string {
	address, _, _ = strings.Cut(address, " ") // A site may leave a space in a path unescaped.

	target, err := wire.ParseTarget(address)
	if err != nil {
		return ""
	}
	return target.Origin.String()
}
