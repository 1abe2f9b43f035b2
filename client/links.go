package client

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// maxLinks bounds the links that are taken from one document.
const maxLinks = 100

// Links returns the first hundred documents that linked data points to, by "@id" or "url".
// A URL that only names a server, a vocabulary or an example is left out.
func (d *Document) Links() []Link {
	var root any
	if err := json.Unmarshal(d.JSON, &root); err != nil {
		return nil
	}

	finder := linkFinder{doc: d}
	finder.walk(root, false)

	return finder.links
}

// A linkFinder collects the links of one document.
type linkFinder struct {
	doc   *Document
	links []Link
}

// walk visits a JSON value. Only a nested object is a link: an object at the top is the
// document itself.
func (f *linkFinder) walk(value any, nested bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			f.walk(item, nested)
		}

	case map[string]any:
		if nested {
			f.add(value)
		}

		for _, name := range slices.Sorted(maps.Keys(value)) {
			if mayHoldLinks(name) {
				f.walk(value[name], true)
			}
		}
	}
}

// add takes the link of an object, if it has one to another document.
func (f *linkFinder) add(object map[string]any) {
	id, _ := object["@id"].(string)
	url, _ := object["url"].(string)

	address := f.doc.Resolve(cmp.Or(id, url))
	if address == "" || address == f.doc.URL.String() || len(f.links) >= maxLinks {
		return
	}

	// An ANP interface with the protocol HTTP is an endpoint, and not a document.
	protocol, _ := object["protocol"].(string)
	if strings.EqualFold(protocol, "http") {
		return
	}

	name, _ := object["name"].(string)
	description, _ := object["description"].(string)
	f.links = append(f.links, Link{URL: address, Title: cmp.Or(name, description)})
}

// mayHoldLinks is false for the members whose URLs name servers, vocabularies, images or examples.
func mayHoldLinks(member string) bool {
	switch member {
	case "@context", "servers", "paths", "components", "methods", "endpoints", "actions",
		"supportedInterfaces", "additionalInterfaces", "info", "image", "logo", "proof":
		return false
	default:
		return true
	}
}
