package awas

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

const maxActions, maxIDLength, maxURLLength = 500, 200, 2000

var errTooMany = fmt.Errorf("only its first %d actions were read", maxActions)

type manifest struct {
	SpecVersion, ConformanceLevel word
	Name, Description, BaseURL    string
	Actions                       []json.RawMessage
	Workflows                     []struct {
		ID, Name     string
		Steps        []spelled[struct{ ID, Action word }]
		Conditionals []json.RawMessage
	}
	RateLimits     spelled[struct{ RequestsPerMinute, RequestsPerHour, RequestsPerDay, BurstLimit, ConcurrentRequests int }]
	Authentication spelled[struct {
		Required             bool
		OptionalFor, Methods document.List[string]
		Type, HeaderName     string
	}]
	Security spelled[struct {
		CSRFRequired    bool
		CSRFTokenHeader string
		RequiredHeaders document.List[string]
	}]

	url        *url.URL
	provenance client.Provenance
	entries    []*entry
}

// An entry is an action as a manifest or a page describes it.
type entry struct {
	ID, Name, Description   string
	Method, Endpoint        string
	Type, Intent            string
	SideEffect              document.List[word]
	ConformanceLevel        word
	InputSchema, Parameters json.RawMessage
	Outputs                 spelled[struct{ ErrorCodes map[string]string }]

	AuthenticationRequired                 bool
	AuthScopes, AuthHeaders, Preconditions document.List[string]

	PreviewURL, IdempotencyKeyHeader         string
	DryRunSupported, IdempotencyKeySupported bool
	RateLimitHint                            spelled[struct{ Requests, Window word }]
	OpenAPI                                  struct{ DocumentURL string }

	parameters []parameter
	fault      error // why its inputs cannot be read
	// The rest is set for a page's actions only.
	repeated, ambiguous bool
	onPage              bool
	isForm              bool             // it is sent as a browser would
	preset              client.Arguments // such as hidden fields
	inSelect            bool             // options belong to the last parameter
}

// synonyms give the standard's name for what other implementations write.
var synonyms = map[string]string{
	"schemaversion": "specversion", "appname": "name", "sitename": "name", "sitedescription": "description",
	"auth": "authentication", "ratelimit": "ratelimits",
	"actionid": "id", "httpmethod": "method", "url": "endpoint", "path": "endpoint", "sideeffects": "sideeffect",
	"requestschema": "inputschema", "inputs": "parameters", "params": "parameters",
	"authrequired": "authenticationrequired", "in": "location",
}

var separators = strings.NewReplacer("_", "", "-", "")

// spelled reads an object whatever its names' case and separators, and by [synonyms].
// Any other value is kept as a word.
type spelled[T any] struct {
	is   T
	word word
}

func (s *spelled[T]) UnmarshalJSON(raw []byte) error {
	var others, standard document.Object
	for _, m := range document.Lenient[document.Object](raw) {
		if m.Name = strings.ToLower(separators.Replace(m.Name)); synonyms[m.Name] != "" {
			others = append(others, document.Member{Name: synonyms[m.Name], Value: m.Value})
		} else if string(m.Value) != "null" {
			standard = append(standard, m)
		}
	}
	text, err := append(others, standard...).MarshalJSON() // the last of a name wins
	s.is, s.word = document.Lenient[T](text), document.Lenient[word](raw)
	return err
}

func readSpelled[T any](raw json.RawMessage) T { return document.Lenient[spelled[T]](raw).is }

// A word is a string, a number or a boolean, as text.
type word string

func (w *word) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		*w = word(strings.TrimSpace(document.Lenient[string](raw)))
	case '{', '[', 'n':
	default:
		*w = word(raw)
	}
	return nil
}

func among[S ~string](text S, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(string(text))))
}

// isManifest tells one that was named directly from the other formats with actions.
func isManifest(doc *client.Document) bool {
	if name := path.Base(doc.URL.Path); doc.JSON == nil || name == "agent.json" || name == path.Base(wellKnown) {
		return doc.JSON != nil && name != "agent.json"
	}
	m := readSpelled[struct {
		Actions                   []json.RawMessage
		MessageEndpoint, Protocol word
	}](doc.JSON)
	return m.MessageEndpoint == "" && m.Protocol != "agent-resource-web" &&
		slices.ContainsFunc(m.Actions[:min(len(m.Actions), maxActions)], func(raw json.RawMessage) bool {
			e := readSpelled[entry](raw)
			return e.ID != "" && e.Method != "" && e.Endpoint != ""
		})
}

// readManifest reports the faults that spare the rest of the manifest.
func readManifest(doc *client.Document, report func(error)) (*manifest, error) {
	m := readSpelled[manifest](doc.JSON)
	m.url = doc.URL
	m.provenance = doc.Provenance

	if m.Actions == nil {
		return nil, errors.New("it is no AWAS manifest, since it has no list of actions")
	}
	if major, _, _ := strings.Cut(string(m.SpecVersion), "."); !among(major, "", "1", "v1") {
		return nil, fmt.Errorf("it is of AWAS %.20s, and only 1.x is supported", m.SpecVersion)
	}
	if len(m.BaseURL) > maxURLLength {
		return nil, fmt.Errorf("its baseUrl is longer than %d bytes", maxURLLength)
	}
	if len(m.Actions) > maxActions {
		report(errTooMany)
		m.Actions = m.Actions[:maxActions]
	}
	refs, seen, skipped := document.NewRefs(doc.JSON), map[string]bool{}, 0
	for _, raw := range m.Actions {
		e := readSpelled[entry](raw)
		if strings.TrimSpace(e.ID) == "" || len(e.ID) > maxIDLength || seen[e.ID] {
			skipped++
			continue
		}
		seen[e.ID] = true
		e.Endpoint, e.PreviewURL = m.locate(e.Endpoint), m.locate(e.PreviewURL)
		if e.fault = e.readInputs(refs); e.fault != nil {
			report(fmt.Errorf("action %s: %w", e.ID, e.fault))
		}
		m.entries = append(m.entries, &e)
	}
	if skipped > 0 && m.entries == nil {
		return nil, errors.New("it is no AWAS manifest, since none of its actions has an id")
	} else if skipped > 0 {
		report(fmt.Errorf("skipped %d of its actions, for having no id of their own", skipped))
	}
	return &m, nil
}

// locate makes an endpoint absolute. It works on the text, to keep the placeholders.
func (m *manifest) locate(endpoint string) string {
	endpoint, _, _ = strings.Cut(strings.TrimSpace(endpoint), "#")
	switch i := strings.IndexAny(endpoint, ":/?{"); {
	case endpoint == "" || i >= 0 && endpoint[i] == ':':
		return endpoint
	case strings.HasPrefix(endpoint, "//"):
		return m.url.Scheme + ":" + endpoint
	}
	root := at(m.url, "/")
	base := cmp.Or(resolve(root, m.BaseURL), root.String())
	return strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(strings.TrimPrefix(endpoint, "./"), "/")
}
