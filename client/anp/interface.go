package anp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/protocol/anp"
)

// These are subtracted from [reader.bytesLeft], besides the size of the text that is read.
const (
	// actionCost stands for the fixed part of an action.
	actionCost = 256
	// badContentCost is charged for inline YAML that is refused, which may have expanded far before that.
	badContentCost = document.MaxSize / 2
)

var (
	errNoInterface = errors.New("it is not OpenAPI, OpenRPC or a list of endpoints or methods")
	errExpanded    = fmt.Errorf("%w: the site's interfaces expand too far", document.ErrLimit)
)

// A parsedAPI is what one interface offers.
type parsedAPI struct {
	title       string
	description string
	operations  []operation
}

// An operation is an action that was read from an interface.
type operation struct {
	action client.Action
	// err says why the action cannot be called, or is nil.
	err error
}

// unavailable returns an operation that is listed, but cannot be called for the given reason.
func unavailable(action client.Action, reason error) operation {
	action.Unavailable = reason.Error()
	return operation{action: action, err: reason}
}

func (a parsedAPI) actions() []client.Action {
	var actions []client.Action
	for _, op := range a.operations {
		actions = append(actions, op.action)
	}
	return actions
}

// readLoneInterface makes an agent of an interface document that the caller has named. Any other
// document gives no agent and no problem, since it may belong to another protocol.
func (r *reader) readLoneInterface(doc *client.Document) []client.Agent {
	api, err := r.readAPI(doc, doc.JSON, nil)
	if errors.Is(err, errNoInterface) {
		return nil
	}
	if err != nil {
		r.visit.Report(doc.URL.String(), err)
		return nil
	}

	return []client.Agent{{
		Name:        api.title,
		Description: api.description,
		URL:         doc.URL.String(),
		Provenance:  doc.Provenance,
		Proof:       client.ProofAbsent,
		Actions:     withDistinctIDs(api.actions()),
	}}
}

// addInterface adds the actions of one interface to an agent, or reports why it has none.
func (r *reader) addInterface(draft *agentDraft, offered agentInterface) {
	if offered.Kind == anp.KindOtherProtocol {
		address := cmp.Or(offered.URL, offered.WrittenURL, "it has no URL")
		note := fmt.Sprintf("its %.40s interface is listed and not called: %s", offered.Protocol, address)
		draft.agent.Notes = append(draft.agent.Notes, note)
		return
	}

	api, err := r.readInterface(draft, offered)
	if err != nil {
		r.reportInterface(draft, offered, err)
		return
	}

	for _, action := range api.actions() {
		if offered.HumanAuthorization {
			action.NeedsHuman = true
		}
		if offered.Type == anp.TypeNaturalLanguageInterface {
			action.Notes = append(action.Notes, "it takes natural language")
		}

		// An interface document may come from another origin than the description.
		if offered.fetch != nil {
			action.Provenance = offered.fetch.doc.Provenance
		}

		draft.agent.Actions = append(draft.agent.Actions, action)
	}
}

// reportInterface reports an error as a problem of the interface's document, or of the description if
// the interface has no document of its own.
func (r *reader) reportInterface(draft *agentDraft, offered agentInterface, err error) {
	if offered.fetch == nil {
		label := cmp.Or(offered.Name, offered.Description, offered.Protocol, offered.Type)
		r.visit.Report(draft.agent.URL, fmt.Errorf("interface %.100q: %w", label, err))
		return
	}

	if errors.Is(err, errNoInterface) {
		err = wrongKind(err)
	}
	r.visit.Report(offered.URL, err)
}

func (r *reader) readInterface(draft *agentDraft, offered agentInterface) (parsedAPI, error) {
	if r.bytesLeft < 0 {
		return parsedAPI{}, errExpanded
	}

	switch {
	case offered.Kind == anp.KindInline:
		return r.readInlineInterface(draft, offered.Content)

	case offered.URL == "":
		return parsedAPI{}, errors.New("it has neither content nor an http or https URL")

	case offered.Kind == anp.KindEndpoint:
		op := r.endpointOperation(draft.doc, draft.schemas, *offered.Endpoint)
		return parsedAPI{operations: []operation{op}}, nil

	default:
		doc, err := offered.fetch.document()
		if err != nil {
			return parsedAPI{}, err
		}
		return r.readAPI(doc, doc.JSON, draft)
	}
}

// readInlineInterface reads content that is an object, or a string that holds JSON or YAML.
func (r *reader) readInlineInterface(draft *agentDraft, content json.RawMessage) (parsedAPI, error) {
	if content[0] != '"' {
		return r.readAPI(draft.doc, content, draft)
	}

	text := document.Lenient[string](content)
	content, err := document.ToJSON([]byte(text))
	if err != nil {
		r.bytesLeft -= badContentCost
		return parsedAPI{}, err
	}

	return r.readAPI(draft.doc, content, draft)
}

// readAPI reads an interface document, which is all of doc or a part of it. It charges the budget, and
// reports the actions that cannot be called.
//
// owner is the agent whose description has the interface. If it is nil, the caller has named the
// document, and a list of methods then counts only if it names its format.
func (r *reader) readAPI(doc *client.Document, content json.RawMessage, owner *agentDraft) (parsedAPI, error) {
	spec, err := openapi.Load(content)
	isOpenAPI := err == nil
	if !isOpenAPI && !errors.Is(err, openapi.ErrNotOpenAPI) {
		return parsedAPI{}, err
	}

	r.bytesLeft -= len(content)
	interfaceDoc := anp.ReadInterfaceDocument(content, doc)
	api := parsedAPI{title: interfaceDoc.Title, description: interfaceDoc.Description}

	switch {
	case isOpenAPI:
		api.operations = r.openAPIOperations(doc, spec)

	case interfaceDoc.Endpoints != nil:
		api.title = interfaceDoc.Endpoints.Title
		api.description = interfaceDoc.Endpoints.Description
		api.operations = r.endpointOperations(doc, content, interfaceDoc.Endpoints)

	case interfaceDoc.Methods != nil && (owner != nil || interfaceDoc.Methods.HasMarker):
		api.operations = r.methodOperations(doc, content, interfaceDoc.Methods, owner)

	default:
		return parsedAPI{}, errNoInterface
	}

	for _, op := range api.operations {
		r.bytesLeft -= len(op.action.InputSchema) + len(op.action.Endpoint) + actionCost

		if op.err != nil {
			problem := fmt.Errorf("%.100q cannot be called: %w", op.action.ID, op.err)
			r.visit.ReportAction(doc.URL.String(), op.action.ID, problem)
		}
	}
	return api, nil
}

// reportTruncated reports a list of endpoints or methods that was too long to read whole.
func (r *reader) reportTruncated(doc *client.Document) {
	err := fmt.Errorf("only its first %d actions are read", anp.MaxEntries)
	r.visit.Report(doc.URL.String(), pastLimit(err))
}
