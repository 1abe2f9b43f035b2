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
	"strings"
	"sync"
	"sync/atomic"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/fairstore"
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

// An Agent is safe for concurrent use. What it shows to whom is up to a [Catalog].
type Agent struct {
	// Skipped says what was left out, and why.
	Skipped []string

	config               Config
	name, about, version string
	actions              []*action
	byID                 map[string]*action
	freeForm             *action
	source               *source
	site                 *site

	// A call holds its message while it waits to hold its answer, so each has its own allowances.
	messages, answers allowances

	readSigned func(path string) ([]byte, error)
	current    atomic.Pointer[Catalog]
	replacing  sync.Mutex
}

// An action is an operation that is offered.
type action struct {
	*openapi.Operation
	server    *url.URL
	validator *document.Validator

	// The rest is what descriptions say of it, prepared once for all of them.
	summary string
	schema  json.RawMessage
	awas    awasAction
	source  sourceOperation
}

func (a *action) effect() string {
	if a.Writes {
		return "write"
	}
	return "read"
}

// firstParagraph returns it on one line, cut to a number of characters.
func firstParagraph(text string, length int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")

	return oneLine(first, length)
}

func oneLine(text string, length int) string {
	return fmt.Sprintf("%.*s", length, strings.Join(strings.Fields(text), " "))
}

// Load reads the file.
func Load(c Config) (*Agent, error) {
	file, err := document.ToJSON(c.File)
	if err != nil {
		return nil, err
	}

	if err := document.CheckUnambiguous(c.File); err != nil {
		return nil, err
	}

	for _, private := range c.Private {
		file = hide(file, private, c.Origin)
	}

	spec, err := openapi.Load(file)
	if err != nil {
		return nil, err
	}

	c.File = nil
	if c.Shelves == nil {
		c.Shelves = &fairstore.Memory{}
	}

	a := &Agent{
		config:  c,
		name:    cmp.Or(strings.TrimSpace(spec.Title), c.Origin.Host),
		version: cmp.Or(spec.Version, "1.0.0"),
		byID:    map[string]*action{},
	}
	a.about = firstParagraph(cmp.Or(strings.TrimSpace(spec.Description), "The actions of "+a.name+"."), 1000)

	for _, problem := range spec.Problems {
		a.Skipped = append(a.Skipped, problem.Error())
	}
	if err := a.choose(spec.Operations); err != nil {
		return nil, err
	}

	a.prepare(file)
	a.site = a.newSite(spec.Operations)

	return a, nil
}

// prepare does the part of writing descriptions that is the same for every reader.
func (a *Agent) prepare(file json.RawMessage) {
	a.source = cut(file, a.actions)

	for _, one := range a.actions {
		one.summary = cmp.Or(oneLine(one.Summary, 400), firstParagraph(one.Description, 400), oneLine(one.Route(), 400))
		one.schema = within(one.Input, document.MaxSize/2/len(a.actions))
		one.awas = one.inAWAS()

		if a.config.Static && one.awas.viaEndpoint {
			a.Skipped = append(a.Skipped, one.ID+": AWAS cannot describe its request without the gateway")
		}
	}

	whole := view{Agent: a, shown: a.actions}
	for _, path := range descriptions() {
		if len(whole.page(path).body) > document.MaxSize {
			a.Skipped = append(a.Skipped, path+" is larger than the 8 MiB that clients read; leave some operations out")
		}
	}
}

// hide replaces an origin wherever no longer name or port goes on from it.
func hide(source []byte, private, public wire.Origin) []byte {
	pattern := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(private.String()) + `([^\w.:-]|\.\W)`)
	return pattern.ReplaceAll(source, []byte(public.String()+"$1"))
}

func (a *Agent) choose(operations []*openapi.Operation) error {
	excluded := map[*openapi.Operation]bool{}
	for _, name := range a.config.Exclude {
		found := false
		for _, o := range operations {
			if o.ID == name || strings.EqualFold(o.Route(), name) {
				excluded[o] = true
				found = true
			}
		}

		if !found { // a misspelled one would stay on offer
			return fmt.Errorf("there is no operation %q to leave out", name)
		}
	}

	for _, o := range operations {
		if excluded[o] {
			continue
		}
		if err := a.offer(o); err != nil {
			a.Skipped = append(a.Skipped, fmt.Sprintf("%s: %v", o.ID, err))
		}
	}

	if a.actions == nil {
		reasons := append([]string{"it has no operation that can be offered"}, a.Skipped[:min(len(a.Skipped), 5)]...)
		return errors.New(strings.Join(reasons, "; "))
	}

	if name := a.config.FreeForm; name != "" {
		a.freeForm = a.byID[name]
		if a.freeForm == nil || a.freeForm.fromWords("", "") == nil {
			return fmt.Errorf("%q is no operation with a text argument, so it cannot receive free-form messages", name)
		}
	}
	return nil
}

func (a *Agent) offer(o *openapi.Operation) error {
	server, err := a.serverOf(o)
	if err := cmp.Or(o.Err, err); err != nil {
		return err
	}
	if path := server.Path + o.Path; IsEndpoint(path) || IsDescription(path) {
		return errors.New("its path is one of the agent's own")
	}

	one := &action{Operation: o, server: server, validator: document.NewValidator(o.Input)}
	a.actions = append(a.actions, one)
	a.byID[o.ID] = one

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

	root := &url.URL{Scheme: a.config.Origin.Scheme, Host: a.config.Origin.Host, Path: "/"}
	server := root.JoinPath(written.EscapedPath())
	server.Path = strings.TrimRight(server.Path, "/")
	server.RawPath = strings.TrimRight(server.RawPath, "/")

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
