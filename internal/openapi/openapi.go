// Package openapi turns an OpenAPI 3 file into operations that take named
// arguments. Call [Load], check arguments against [Operation.Input], and then
// call [Operation.Request].
//
// It reads the few members that this takes by itself: a fault then costs one
// operation, not the file, and no command pays for a library's start-up.
package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

const (
	maxOperations = 10_000
	maxURL        = 2048
	// followBudget bounds the text that references to parameters, bodies and paths stand for.
	followBudget = 2 * document.MaxSize
)

// ErrNotOpenAPI is the error for a document that does not claim to be OpenAPI.
var ErrNotOpenAPI = errors.New(`it is not OpenAPI: there is no "openapi" member`)

// A Spec is a loaded file. It is safe for concurrent use.
type Spec struct {
	Title, Description, Version string
	// Operations are in the file's order, also those with an Err.
	Operations []*Operation
	// Problems name the paths whose operations could not even be listed.
	Problems []error
}

// An Operation is one method of one path.
type Operation struct {
	// ID is the operationId, or else the [Operation.Route]. It is unique in its file.
	ID                   string
	Method, Path         string
	Summary, Description string
	// Servers have their variables filled in. They may be relative, or missing.
	Servers []string
	// Writes is false for GET and HEAD, unless x-effect says read or write.
	Writes bool
	// Streams says that the answer may be a stream of events.
	Streams bool
	// Input is the JSON Schema of the arguments: one object, with no references.
	Input json.RawMessage
	// Err, if set, is why it cannot be called. Notes say what else was left out.
	Err   error
	Notes []string

	template   template
	parameters []parameter
	body       *body
	openQuery  bool // arguments with no parameter go to the query
	spec       *Spec
}

// Route returns the like of "GET /pets/{id}".
func (o *Operation) Route() string { return o.Method + " " + o.Path }

type fileJSON struct {
	OpenAPI, Swagger json.RawMessage
	Info             struct {
		Title, Description string
		Version            json.RawMessage
	}
	Servers document.List[serverJSON]
	Paths   document.Object
}

type serverJSON struct {
	URL       string
	Variables map[string]struct{ Default json.RawMessage }
}

type operationJSON struct {
	OperationID, Summary, Description string

	Effect      string `json:"x-effect"`
	Servers     document.List[serverJSON]
	Parameters  []json.RawMessage
	RequestBody json.RawMessage
	Responses   map[string]struct{ Content map[string]struct{} }
}

type loader struct {
	refs     *document.Refs
	followed int
	spec     *Spec
	ids      map[string]bool
	objects  map[string]objectSchema // by their text in the file
}

// Load reads the result of [document.ToJSON]. It fetches nothing.
func Load(doc json.RawMessage) (*Spec, error) {
	file := document.Lenient[fileJSON](doc)
	version := plain(file.OpenAPI) // YAML makes a number of 3.0
	if version == "" {
		version = plain(file.Swagger)
	}
	switch major, _, _ := strings.Cut(strings.TrimSpace(version), "."); {
	case major == "" || major[0] < '0' || major[0] > '9':
		return nil, ErrNotOpenAPI
	case major != "3":
		return nil, fmt.Errorf("OpenAPI %.20q is not supported; convert the file to 3.0 or 3.1", version)
	}
	l := loader{refs: document.NewRefs(doc), ids: map[string]bool{}, objects: map[string]objectSchema{}}
	l.spec = &Spec{Title: file.Info.Title, Description: file.Info.Description, Version: plain(file.Info.Version)}
	servers := serverURLs(file.Servers, nil)
	for _, path := range file.Paths {
		if strings.HasPrefix(path.Name, "x-") {
			continue
		}
		if err := l.path(path, servers); err != nil {
			l.spec.Problems = append(l.spec.Problems, fmt.Errorf("path %.200q: %w", path.Name, err))
		}
		if len(l.spec.Operations)+len(l.spec.Problems) > maxOperations {
			return nil, fmt.Errorf("%w: it has more than %d operations", document.ErrLimit, maxOperations)
		}
	}
	return l.spec, nil
}

var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"}

func (l *loader) path(path document.Member, servers []string) error {
	item, err := l.follow(path.Value)
	if err != nil {
		return err
	}
	shared, left := document.Lenient[operationJSON](item), slices.Clone(methods)
	servers = serverURLs(shared.Servers, servers)
	for _, m := range document.Lenient[document.Object](item) {
		i := slices.Index(left, strings.ToUpper(m.Name))
		if i < 0 {
			continue
		}
		source := document.Lenient[operationJSON](m.Value)
		o := newOperation(left[i], path.Name, source.Effect)
		left = slices.Delete(left, i, i+1)
		o.Summary, o.Description = cmp.Or(source.Summary, shared.Summary), cmp.Or(source.Description, shared.Description)
		o.Servers, o.spec = serverURLs(source.Servers, servers), l.spec
		_, o.Streams = source.Responses["200"].Content["text/event-stream"]
		if o.Err == nil {
			o.Err = l.input(o, slices.Concat(shared.Parameters, source.Parameters), source.RequestBody)
		}
		l.add(o, strings.TrimSpace(source.OperationID))
	}
	return nil
}

func (l *loader) add(o *Operation, id string) {
	if l.ids[id] {
		o.Notes = append(o.Notes, fmt.Sprintf("an earlier operation has its id, %.100q", id))
	} else if id != "" {
		o.ID = id
	}
	if l.ids[o.ID] {
		l.spec.Problems = append(l.spec.Problems, fmt.Errorf("%.200q is listed twice", o.ID))
		return
	}
	l.ids[o.ID], l.spec.Operations = true, append(l.spec.Operations, o)
}

func newOperation(method, path, effect string) *Operation {
	o := &Operation{Method: method, Path: strings.TrimSpace(path), Input: json.RawMessage(`{"type":"object"}`)}
	o.ID = o.Route()
	// A misspelt x-effect makes a write, which is the safe mistake.
	effect = strings.ToLower(strings.TrimSpace(effect))
	o.Writes = effect != "read" && (effect != "" || method != http.MethodGet && method != http.MethodHead)
	if o.template, o.Err = parseTemplate(o.Path); !slices.Contains(methods, method) || method == http.MethodTrace {
		o.Err = fmt.Errorf("method %.20q is not supported", method) // TRACE would echo credentials
	}
	return o
}

// follow returns what an object stands for, if it is a reference.
func (l *loader) follow(raw json.RawMessage) (_ json.RawMessage, err error) {
	for range document.MaxDepth {
		ref := document.Lenient[struct {
			Ref string `json:"$ref"`
		}](raw).Ref
		if ref == "" {
			return raw, nil
		}
		if raw, err = l.refs.Find(ref); err != nil {
			return nil, err
		}
		if err := l.spend(len(raw)); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its $ref leads round in a circle")
}

func (l *loader) spend(size int) error {
	if l.followed += size; l.followed > followBudget {
		return fmt.Errorf("%w: the file's references expand past %d MiB", document.ErrLimit, followBudget>>20)
	}
	return nil
}

func serverURLs(servers []serverJSON, inherited []string) (urls []string) {
	for _, s := range servers {
		var pairs []string
		for name, variable := range s.Variables {
			pairs = append(pairs, "{"+name+"}", fmt.Sprintf("%.255s", plain(variable.Default)))
		}
		if len(s.URL) <= maxURL {
			s.URL = strings.TrimSpace(strings.NewReplacer(pairs...).Replace(s.URL))
		}
		if s.URL != "" && len(s.URL) <= maxURL && len(urls) < 10 {
			urls = append(urls, s.URL)
		}
	}
	if urls == nil {
		return inherited
	}
	return urls
}

// plain returns a string's text, nothing for null, and any other value as JSON.
func plain(value json.RawMessage) string {
	if len(value) == 0 || value[0] == '"' || value[0] == 'n' {
		return document.Lenient[string](value)
	}
	return string(value)
}
