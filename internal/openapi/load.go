package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/document"
)

const (
	maxOperations = 10_000
	maxServers    = 10
	maxURLLength  = 2048
	// maxExpansion limits the total size of the paths, parameters and bodies that references stand for.
	maxExpansion = 2 * document.MaxSize
)

// ErrNotOpenAPI is the error for a document that does not claim to be OpenAPI.
var ErrNotOpenAPI = errors.New(`it is not OpenAPI: there is no "openapi" member`)

// fileJSON is the top level of an OpenAPI file. The versions are raw, because YAML makes a number of 3.0.
type fileJSON struct {
	OpenAPI json.RawMessage
	Swagger json.RawMessage
	Info    struct {
		Title       string
		Description string
		Version     json.RawMessage
	}
	Servers document.List[serverJSON]
	Paths   document.Object
}

// serverJSON is OpenAPI's Server Object.
type serverJSON struct {
	URL       string
	Variables map[string]struct{ Default json.RawMessage }
}

// pathJSON has the members of a Path Item Object that its operations inherit.
type pathJSON struct {
	Summary     string
	Description string
	Servers     document.List[serverJSON]
	Parameters  []json.RawMessage
}

// operationJSON is OpenAPI's Operation Object.
type operationJSON struct {
	OperationID string
	Summary     string
	Description string
	Effect      string `json:"x-effect"`
	Servers     document.List[serverJSON]
	Parameters  []json.RawMessage
	RequestBody json.RawMessage
	Responses   map[string]struct{ Content map[string]struct{} }
}

// referenceJSON is OpenAPI's Reference Object.
type referenceJSON struct {
	Ref string `json:"$ref"`
}

// A loader builds the Spec of one file.
type loader struct {
	spec *Spec
	refs *document.Refs
	// expansion is how much of maxExpansion has been used.
	expansion int
	usedIDs   map[string]bool
	// bodySchemas caches the schemas of bodies, by their text in the file.
	bodySchemas map[string]bodySchema
}

// Load reads an OpenAPI file as [document.ToJSON] returns it. It fetches nothing.
func Load(doc json.RawMessage) (*Spec, error) {
	file := document.Lenient[fileJSON](doc)
	if err := checkVersion(file); err != nil {
		return nil, err
	}

	spec := &Spec{Title: file.Info.Title, Description: file.Info.Description, Version: plainText(file.Info.Version)}
	builder := loader{
		spec:        spec,
		refs:        document.NewRefs(doc),
		usedIDs:     map[string]bool{},
		bodySchemas: map[string]bodySchema{},
	}
	servers := serverURLs(file.Servers, nil)

	for _, path := range file.Paths {
		if strings.HasPrefix(path.Name, "x-") {
			continue // This member is an extension, not a path.
		}

		if err := builder.loadPath(path, servers); err != nil {
			spec.Problems = append(spec.Problems, fmt.Errorf("path %.200q: %w", path.Name, err))
		}

		if len(spec.Operations)+len(spec.Problems) > maxOperations {
			return nil, fmt.Errorf("%w: it has more than %d operations", document.ErrLimit, maxOperations)
		}
	}

	return spec, nil
}

// checkVersion refuses a file that is not of OpenAPI 3.
func checkVersion(file fileJSON) error {
	version := plainText(file.OpenAPI)
	if version == "" {
		version = plainText(file.Swagger)
	}

	// Other formats have a member "openapi" too, with a link in it.
	major, _, _ := strings.Cut(strings.TrimSpace(version), ".")
	if major == "" || major[0] < '0' || major[0] > '9' {
		return ErrNotOpenAPI
	}
	if major != "3" {
		return fmt.Errorf("OpenAPI %.20q is not supported; convert the file to 3.0 or 3.1", version)
	}

	return nil
}

// loadPath adds the operations of one path. Of two members for the same method, the first counts.
func (l *loader) loadPath(path document.Member, fileServers []string) error {
	item, err := l.follow(path.Value)
	if err != nil {
		return err
	}

	inherited := document.Lenient[pathJSON](item)
	pathServers := serverURLs(inherited.Servers, fileServers)
	seen := map[string]bool{}

	for _, member := range document.Lenient[document.Object](item) {
		method := strings.ToUpper(member.Name)
		if !isMethod(method) || seen[method] {
			continue
		}
		seen[method] = true

		source := document.Lenient[operationJSON](member.Value)

		operation := newBareOperation(method, path.Name, source.Effect)
		operation.spec = l.spec
		operation.Summary = cmp.Or(source.Summary, inherited.Summary)
		operation.Description = cmp.Or(source.Description, inherited.Description)
		operation.Servers = serverURLs(source.Servers, pathServers)
		_, operation.Streams = source.Responses["200"].Content["text/event-stream"]

		if operation.Err == nil {
			parameters := slices.Concat(inherited.Parameters, source.Parameters)
			operation.Err = l.loadInput(operation, parameters, source.RequestBody)
		}

		l.add(operation, strings.TrimSpace(source.OperationID))
	}

	return nil
}

// add lists an operation under its operationId. If that is empty or taken, its route stays its id.
func (l *loader) add(operation *Operation, operationID string) {
	if l.usedIDs[operationID] {
		operation.addNote("an earlier operation has its id, %.100q", operationID)
	} else if operationID != "" {
		operation.ID = operationID
	}

	if l.usedIDs[operation.ID] {
		l.spec.Problems = append(l.spec.Problems, fmt.Errorf("%.200q is listed twice", operation.ID))
		return
	}

	l.usedIDs[operation.ID] = true
	l.spec.Operations = append(l.spec.Operations, operation)
}

func (o *Operation) addNote(format string, args ...any) {
	o.Notes = append(o.Notes, fmt.Sprintf(format, args...))
}

// follow returns the object that a reference stands for, through any chain of references.
// It returns any other object as it is.
func (l *loader) follow(object json.RawMessage) (json.RawMessage, error) {
	for range document.MaxDepth {
		ref := document.Lenient[referenceJSON](object).Ref
		if ref == "" {
			return object, nil
		}

		target, err := l.refs.Find(ref)
		if err != nil {
			return nil, err
		}
		if err := l.countExpansion(len(target)); err != nil {
			return nil, err
		}
		object = target
	}

	return nil, errors.New("its $ref leads round in a circle")
}

// countExpansion counts one more use of a shared part of the file, and fails past the limit.
func (l *loader) countExpansion(size int) error {
	l.expansion += size
	if l.expansion > maxExpansion {
		return fmt.Errorf("%w: the file's references expand past %d MiB", document.ErrLimit, maxExpansion>>20)
	}

	return nil
}

// serverURLs returns the usable URLs of the servers, or inherited if there are none.
func serverURLs(servers []serverJSON, inherited []string) []string {
	var urls []string

	for _, server := range servers {
		url := server.expandedURL()
		if url != "" && len(urls) < maxServers {
			urls = append(urls, url)
		}
	}

	if urls == nil {
		return inherited
	}

	return urls
}

// expandedURL returns the server's URL with the defaults of its variables filled in, or "" if that is too long.
func (s serverJSON) expandedURL() string {
	if len(s.URL) > maxURLLength {
		return ""
	}

	var replacements []string
	for name, variable := range s.Variables {
		value := fmt.Sprintf("%.255s", plainText(variable.Default))
		replacements = append(replacements, "{"+name+"}", value)
	}

	expanded := strings.TrimSpace(strings.NewReplacer(replacements...).Replace(s.URL))
	if len(expanded) > maxURLLength {
		return ""
	}

	return expanded
}
