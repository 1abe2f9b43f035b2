// Package openapi makes WebAgent actions from an HTTP service and its OpenAPI 3 file. Each action turns its arguments
// into the request that the file describes, and sends it to the service.
//
// Call [Load], and give [Service.AgentConfig] and [Service.Actions] to [webagent.New]. The other methods are for a
// program that, like the didwba gateway, also serves the service's own routes under a policy.
package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/didwba/didwba/internal/document"
	spec "github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/internal/freeform"
)

// MaxFileSize is the most that [Config.File] may hold.
const MaxFileSize = 32 << 20

// The lengths, in characters, to which the file's texts are cut.
const (
	maxDescriptionLength = 1000
	maxSummaryLength     = 400
)

// Config describes a [Service].
type Config struct {
	// File is OpenAPI 3.0 or 3.1, in JSON or YAML. Its external references are never fetched.
	File []byte
	// Origin is the agent's public origin, such as "https://api.example.com".
	Origin string
	// Upstream is the service's own origin, such as "http://127.0.0.1:8080". Requests go there, whatever servers the
	// file names, and descriptions have Origin wherever the file has Upstream. Without an upstream the service can be
	// described, but not called.
	Upstream string
	// Base, if set, replaces the path of the file's server.
	Base string
	// Exclude holds the operations to leave out, each as its id or as "METHOD /path".
	Exclude []string
	// FreeForm is the id of the operation that receives messages in words.
	FreeForm string
}

// A Service is a loaded OpenAPI file. It is safe for concurrent use.
type Service struct {
	// Skipped says what could not be offered, and why. Show it to the operator.
	Skipped []string

	origin   wire.Origin
	upstream wire.Origin
	base     string
	freeForm string

	name        string
	description string
	version     string

	// all holds every operation of the file, and offered those that are actions.
	all     []*spec.Operation
	offered []*operation
	byID    map[string]*operation
	parts   *fileParts
}

// An operation is one that is offered as an action.
type operation struct {
	*spec.Operation
	// server is the public origin, with the path of the operation's server.
	server  *url.URL
	summary string
	parts   operationParts
}

// Load reads the file. An operation that cannot be offered is left out, and named in [Service.Skipped].
func Load(config Config) (*Service, error) {
	service := &Service{base: config.Base, freeForm: config.FreeForm, byID: map[string]*operation{}}
	if err := service.setOrigins(config); err != nil {
		return nil, err
	}

	file, err := service.readFile(config.File)
	if err != nil {
		return nil, err
	}

	loaded, err := spec.Load(file)
	if err != nil {
		return nil, err
	}

	service.all = loaded.Operations
	service.name = cmp.Or(strings.TrimSpace(loaded.Title), service.origin.Host)
	service.version = cmp.Or(loaded.Version, "1.0.0")

	description := cmp.Or(strings.TrimSpace(loaded.Description), "The actions of "+service.name+".")
	service.description = firstParagraph(description, maxDescriptionLength)

	for _, problem := range loaded.Problems {
		service.Skipped = append(service.Skipped, problem.Error())
	}

	if err := service.offerAllBut(config.Exclude); err != nil {
		return nil, err
	}

	if err := service.checkFreeForm(); err != nil {
		return nil, err
	}

	service.parts = split(file, service.offered)
	service.reportOversizedDescriptions()

	return service, nil
}

func (s *Service) setOrigins(config Config) error {
	origin, err := wire.ParseOrigin(config.Origin)
	if err != nil {
		return fmt.Errorf("bad origin: %w", err)
	}
	s.origin = origin

	if config.Upstream == "" {
		return nil
	}

	upstream, err := wire.ParseTarget(config.Upstream)
	if err != nil {
		return fmt.Errorf("bad upstream: %w", err)
	}
	if upstream.URI != "/" {
		return errors.New("bad upstream: name its origin alone, and give its path as the base")
	}
	s.upstream = upstream.Origin

	return nil
}

// readFile returns the file as JSON that does not name the upstream.
func (s *Service) readFile(text []byte) (json.RawMessage, error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFileSize>>20)
	}

	file, err := document.ToJSON(text)
	if err != nil {
		return nil, err
	}

	if err := document.CheckUnambiguous(text); err != nil {
		return nil, err
	}

	if s.upstream.Host == "" {
		return file, nil
	}

	// The group makes sure that the match is not the start of a longer host name or port.
	upstream := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(s.upstream.String()) + `([^\w.:-]|\.\W)`)

	return upstream.ReplaceAll(file, []byte(s.origin.String()+"$1")), nil
}

func (s *Service) offerAllBut(exclude []string) error {
	excluded, err := s.findOperations(exclude)
	if err != nil {
		return err
	}

	for _, candidate := range s.all {
		if excluded[candidate] {
			continue
		}

		if err := s.offer(candidate); err != nil {
			s.Skipped = append(s.Skipped, fmt.Sprintf("%s: %v", candidate.ID, err))
		}
	}

	if len(s.offered) == 0 {
		const maxReasons = 5

		reasons := []string{"it has no operation that can be offered"}
		reasons = append(reasons, s.Skipped[:min(len(s.Skipped), maxReasons)]...)

		return errors.New(strings.Join(reasons, "; "))
	}

	return nil
}

// findOperations returns the operations with these ids or routes. A name that matches none is an error, since the
// operation that was meant would stay on offer.
func (s *Service) findOperations(names []string) (map[*spec.Operation]bool, error) {
	operations := map[*spec.Operation]bool{}

	for _, name := range names {
		found := false
		for _, candidate := range s.all {
			if candidate.ID == name || strings.EqualFold(candidate.Route(), name) {
				operations[candidate] = true
				found = true
			}
		}

		if !found {
			return nil, fmt.Errorf("there is no operation %q to leave out", name)
		}
	}

	return operations, nil
}

// offer makes an action from an operation, or returns why it cannot.
func (s *Service) offer(candidate *spec.Operation) error {
	if candidate.Err != nil {
		return candidate.Err
	}

	server, err := s.serverOf(candidate)
	if err != nil {
		return err
	}

	switch webagent.KindOf(server.Path + candidate.Path) {
	case webagent.DescriptionPath, webagent.EndpointPath, webagent.PollPath:
		return errors.New("its path is one of the agent's own")
	}

	offered := &operation{Operation: candidate, server: server, summary: summaryOf(candidate)}
	s.offered = append(s.offered, offered)
	s.byID[offered.ID] = offered

	return nil
}

// serverOf returns the public origin with the path of an operation's server. The file's host is never used.
func (s *Service) serverOf(candidate *spec.Operation) (*url.URL, error) {
	base := s.base
	if base == "" && len(candidate.Servers) > 0 {
		base = candidate.Servers[0]
	}

	written, err := url.Parse(base)
	if err != nil {
		return nil, errors.New("its server is not a URL")
	}

	root := &url.URL{Scheme: s.origin.Scheme, Host: s.origin.Host, Path: "/"}
	server := root.JoinPath(written.EscapedPath())
	server.Path = strings.TrimRight(server.Path, "/")
	server.RawPath = strings.TrimRight(server.RawPath, "/")

	return server, nil
}

func (s *Service) checkFreeForm() error {
	if s.freeForm == "" {
		return nil
	}

	if receiver, ok := s.byID[s.freeForm]; ok {
		if _, ok := freeform.For(receiver.Input); ok {
			return nil
		}
	}

	return fmt.Errorf("%q is no operation with a text argument, so it cannot receive free-form messages", s.freeForm)
}

// summaryOf returns one line about an operation: its summary, the start of its description, or its route.
func summaryOf(candidate *spec.Operation) string {
	if summary := oneLine(candidate.Summary, maxSummaryLength); summary != "" {
		return summary
	}

	if summary := firstParagraph(candidate.Description, maxSummaryLength); summary != "" {
		return summary
	}

	return oneLine(candidate.Route(), maxSummaryLength)
}

// firstParagraph returns a text's first paragraph on one line, cut to a number of characters.
func firstParagraph(text string, length int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")

	return oneLine(first, length)
}

func oneLine(text string, length int) string {
	return fmt.Sprintf("%.*s", length, strings.Join(strings.Fields(text), " "))
}
