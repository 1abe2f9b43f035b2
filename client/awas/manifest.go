package awas

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/awas"
)

// These bound the id and the URLs of an action, in bytes.
const (
	maxIDLength  = 200
	maxURLLength = 2000
)

// A manifest is a site's manifest, with where it came from.
type manifest struct {
	*awas.Manifest
	url        *url.URL
	provenance client.Provenance
	// entries are the actions that have an id of their own.
	entries []*actionEntry
}

// An actionEntry is an action as a manifest or a page describes it, with absolute URLs and a complete
// input schema.
type actionEntry struct {
	awas.Action
	// schemaErr says why the action's inputs cannot be read, or is nil.
	schemaErr error

	// onPage says that a page describes the action. Only then are the following fields set.
	onPage bool
	// isForm says that the body is encoded as a browser would encode a form.
	isForm bool
	// preset holds the arguments that the page itself gives, such as hidden fields.
	preset client.Arguments
	// repeated says that the page has the action several times.
	repeated bool
	// ambiguous says that the repeats have different endpoints.
	ambiguous bool
	// inSelect says that the options which follow on the page belong to the last parameter.
	inSelect bool
}

func tooManyActionsError() error {
	return client.WithCode(client.ProblemLimit, fmt.Errorf("only its first %d actions were read", awas.MaxActions))
}

// isManifest reports whether a document that the caller has named is a manifest. The name of the file
// decides where it can, and otherwise the content.
func isManifest(doc *client.Document) bool {
	if doc.JSON == nil {
		return false
	}

	switch path.Base(doc.URL.Path) {
	case path.Base(awas.ManifestPath):
		return true
	case path.Base(agentjson.DescriptionPath):
		return false
	default:
		return awas.IsManifest(doc.JSON)
	}
}

// readManifest returns an error if nothing of the manifest can be used, and reports lesser problems.
func readManifest(visit *client.Visit, doc *client.Document) (*manifest, error) {
	decoded, err := awas.ReadManifest(doc.JSON)
	if err != nil {
		return nil, err
	}
	if len(decoded.BaseURL) > maxURLLength {
		err := fmt.Errorf("its baseUrl is longer than %d bytes", maxURLLength)
		return nil, client.WithCode(client.ProblemLimit, err)
	}

	address := doc.URL.String()
	if decoded.Truncated {
		visit.Report(address, tooManyActionsError())
	}

	parsed := &manifest{Manifest: decoded, url: doc.URL, provenance: doc.Provenance}
	refs := document.NewRefs(doc.JSON)
	seen := map[string]bool{}

	for _, action := range decoded.Actions {
		hasUsableID := strings.TrimSpace(action.ID) != "" && len(action.ID) <= maxIDLength
		if !hasUsableID || seen[action.ID] {
			continue
		}
		seen[action.ID] = true

		entry := parsed.newEntry(action, refs)
		if entry.schemaErr != nil {
			problem := fmt.Errorf("action %s: %w", action.ID, entry.schemaErr)
			visit.ReportAction(address, action.ID, client.WithCode(client.ProblemSchema, problem))
		}
		parsed.entries = append(parsed.entries, entry)
	}

	skipped := len(decoded.Actions) - len(parsed.entries)
	if skipped > 0 && parsed.entries == nil {
		return nil, fmt.Errorf("%w, since none of its actions has an id", awas.ErrNoManifest)
	}
	if skipped > 0 {
		visit.Report(address, fmt.Errorf("skipped %d of its actions, for having no id of their own", skipped))
	}

	return parsed, nil
}

func (m *manifest) newEntry(action awas.Action, refs *document.Refs) *actionEntry {
	entry := &actionEntry{Action: action}
	entry.Endpoint = m.absolute(action.Endpoint)
	entry.PreviewURL = m.absolute(action.PreviewURL)

	// A schema wins over the list of parameters, which still says where each argument goes.
	schema := action.InputSchema
	if len(document.Lenient[document.Object](schema)) == 0 {
		schema = schemaOf(action.Parameters)
	}

	entry.InputSchema, entry.schemaErr = refs.Schema(schema)
	if entry.schemaErr == nil {
		entry.completeSchema()
	}
	return entry
}

// absolute makes an endpoint absolute. It works on the text, since parsing would escape the placeholders.
func (m *manifest) absolute(endpoint string) string {
	endpoint, _, _ = strings.Cut(strings.TrimSpace(endpoint), "#")

	if endpoint == "" || hasScheme(endpoint) {
		return endpoint
	}
	if strings.HasPrefix(endpoint, "//") {
		return m.url.Scheme + ":" + endpoint
	}

	root := onOrigin(m.url, "/")
	base := resolve(root, m.BaseURL)
	if base == "" {
		base = root.String()
	}

	endpoint = strings.TrimPrefix(endpoint, "./")
	return strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(endpoint, "/")
}

// hasScheme reports whether an endpoint has a colon before any path, query or placeholder.
func hasScheme(endpoint string) bool {
	i := strings.IndexAny(endpoint, ":/?{")
	return i >= 0 && endpoint[i] == ':'
}
