// Package webagent makes an OpenAPI file into a WebAgent: its descriptions in four
// protocols, and the endpoints that turn a call in any of them into the same plain
// request. It knows nothing of authentication. Call [Load].
package webagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/wire"
)

// MaxFileSize bounds the operator's OpenAPI file.
const MaxFileSize = 32 << 20

// Where things are on the public origin.
const (
	pathCollection  = "/.well-known/agent-descriptions"
	pathDescription = "/.well-known/didwba/ad.json"
	pathInterface   = "/.well-known/didwba/openapi.json"
	pathManifest    = "/.well-known/ai-actions.json"
	pathAgentJSON   = "/.well-known/agent.json"
	pathLLMs        = "/llms.txt"
	pathRobots      = "/robots.txt"

	pathA2A     = "/.well-known/didwba/a2a"
	pathActions = "/.well-known/didwba/actions/"
	pathInbox   = "/.agent/inbox"
)

// Config describes a WebAgent.
type Config struct {
	// File is OpenAPI 3, in JSON or YAML.
	File   []byte
	Origin wire.Origin
	// Private holds origins, such as the upstream's, that no description may name.
	Private []wire.Origin
	// Base, if set, replaces the path of the file's server.
	Base string
	// Exclude holds the ids or routes of operations to leave out.
	Exclude []string
	// FreeForm is the operation that receives messages in words.
	FreeForm string
	// Static leaves out whatever needs one of this package's endpoints.
	Static bool
	// Shelves defaults to this process's memory.
	Shelves Shelves
}

// An Agent is safe for concurrent use.
type Agent struct {
	// Skipped says what was left out, and why.
	Skipped []string

	config               Config
	name, about, version string
	actions              []*action
	byID                 map[string]*action
	freeForm             *action
	pages                map[string]*page
}

// An action is an operation that is offered.
type action struct {
	*openapi.Operation
	server    *url.URL
	validator *document.Validator
	// schema is the input as descriptions give it.
	schema json.RawMessage
}

func (a *action) effect() string {
	if a.Writes {
		return "write"
	}
	return "read"
}

func (a *action) summary() string {
	first, _, _ := strings.Cut(strings.TrimSpace(a.Description), "\n\n")
	return fmt.Sprintf("%.400s", strings.Join(strings.Fields(cmp.Or(strings.TrimSpace(a.Summary), first, a.Route())), " "))
}

// Load reads the file, and writes the descriptions.
func Load(c Config) (*Agent, error) {
	source, err := document.ToJSON(c.File)
	if err != nil {
		return nil, err
	}
	for _, private := range c.Private {
		source = hide(source, private, c.Origin)
	}
	spec, err := openapi.Load(source)
	if err != nil {
		return nil, err
	}
	if c.File = nil; c.Shelves == nil {
		c.Shelves = &memoryShelves{shelves: map[string]*memoryShelf{}}
	}
	a := &Agent{config: c, byID: map[string]*action{}, name: cmp.Or(strings.TrimSpace(spec.Title), c.Origin.Host), version: cmp.Or(spec.Version, "1.0.0")}
	first, _, _ := strings.Cut(strings.TrimSpace(spec.Description), "\n\n")
	a.about = fmt.Sprintf("%.1000s", strings.Join(strings.Fields(cmp.Or(first, "The actions of "+a.name+".")), " "))
	for _, problem := range spec.Problems {
		a.Skipped = append(a.Skipped, problem.Error())
	}
	if err := a.choose(spec.Operations); err != nil {
		return nil, err
	}
	return a, a.describe(source)
}

// hide replaces an origin wherever no longer name or port goes on from it.
func hide(source []byte, private, public wire.Origin) []byte {
	pattern := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(private.String()) + `([^\w.:-]|\.\W)`)
	return pattern.ReplaceAll(source, []byte(public.String()+"$1"))
}

func (a *Agent) choose(operations []*openapi.Operation) error {
	named := func(name string) func(*openapi.Operation) bool {
		return func(o *openapi.Operation) bool { return o.ID == name || strings.EqualFold(o.Route(), name) }
	}
	for _, name := range a.config.Exclude {
		// A misspelled one would stay on offer.
		if !slices.ContainsFunc(operations, named(name)) {
			return fmt.Errorf("there is no operation %q to leave out", name)
		}
	}
	for _, o := range operations {
		if slices.ContainsFunc(a.config.Exclude, func(name string) bool { return named(name)(o) }) {
			continue
		}
		server, err := a.serverOf(o)
		if err = cmp.Or(o.Err, err); err != nil {
			a.Skipped = append(a.Skipped, fmt.Sprintf("%s: %v", o.ID, err))
			continue
		}
		one := &action{Operation: o, server: server, validator: document.NewValidator(o.Input)}
		a.actions, a.byID[o.ID] = append(a.actions, one), one
	}
	if a.actions == nil {
		return errors.New(strings.Join(append([]string{"it has no operation that can be offered"}, a.Skipped[:min(len(a.Skipped), 5)]...), "; "))
	}
	for _, one := range a.actions {
		one.schema = within(one.Input, document.MaxSize/2/len(a.actions))
	}
	if name := a.config.FreeForm; name != "" {
		if a.freeForm = a.byID[name]; a.freeForm == nil || a.freeForm.fromWords("", "") == nil {
			return fmt.Errorf("%q is no operation with a text argument, so it cannot receive free-form messages", name)
		}
	}
	return nil
}

// serverOf keeps only the path of the file's server: its host is the upstream's affair.
func (a *Agent) serverOf(o *openapi.Operation) (*url.URL, error) {
	base := a.config.Base
	if base == "" && len(o.Servers) > 0 {
		base = o.Servers[0]
	}
	written, err := url.Parse(base)
	if err != nil {
		return nil, errors.New("its server is not a URL")
	}
	server := (&url.URL{Scheme: a.config.Origin.Scheme, Host: a.config.Origin.Host, Path: "/"}).JoinPath(written.EscapedPath())
	server.Path, server.RawPath = strings.TrimRight(server.Path, "/"), strings.TrimRight(server.RawPath, "/")
	if path := server.Path + o.Path; IsEndpoint(path) || slices.Contains(described, path) {
		return nil, errors.New("its path is one of the agent's own")
	}
	return server, nil
}

// within keeps a description of many actions small enough for clients to read. The
// arguments are still checked against the whole schema.
func within(schema json.RawMessage, size int) json.RawMessage {
	if len(schema) <= size {
		return schema
	}
	outline := document.Lenient[struct {
		Type       string   `json:"type"`
		Required   []string `json:"required,omitempty"`
		Properties map[string]struct {
			Type json.RawMessage `json:"type,omitempty"`
		} `json:"properties"`
	}](schema)
	return encode(outline)
}

func (a *Agent) url(path string) string { return a.config.Origin.String() + path }

// encode is for this package's own types, whose raw parts are valid JSON.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}
