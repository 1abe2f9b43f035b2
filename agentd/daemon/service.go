package daemon

import (
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// handleSetService adds, replaces or removes one service of an identity's document.
func (d *Daemon) handleSetService(call *apiCall, request agentd.ServiceRequest) (agentd.Identity, error) {
	change, err := d.beginEdit(call, request.Identity)
	if err != nil {
		return agentd.Identity{}, err
	}

	// The ID may be written as "ad", as "#ad" or as a whole DID URL.
	fragment := strings.TrimPrefix(request.ID, change.DID.String())
	fragment = strings.TrimPrefix(fragment, "#")
	id := change.DID.String() + "#" + fragment
	call.event.Detail = "#" + fragment

	if fragment == "" || len(fragment) > maxNameLength || url.PathEscape(fragment) != fragment {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest,
			"a service's id is a short word such as ad, not %.80q", request.ID)
	}
	if slices.ContainsFunc(change.doc.Methods(), func(method did.Method) bool { return method.ID == id }) {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "#%s is a key, not a service", fragment)
	}

	existing, exists := findService(change.doc, id)

	isRemoval := request.Type == "" && request.Endpoint == ""
	if isRemoval && !exists {
		return agentd.Identity{}, errorf(agentd.CodeNotFound, "%s has no service #%s", change.Name, fragment)
	}
	if isRemoval {
		return change.reviseAndSave(did.Revision{Remove: []string{id}})
	}

	if err := checkService(request); err != nil {
		return agentd.Identity{}, err
	}

	service := did.Service{ID: id, Types: []string{request.Type}, Endpoint: request.Endpoint}
	unchanged := exists && existing.Endpoint == service.Endpoint && slices.Equal(existing.Types, service.Types)
	if unchanged {
		return change.public(), nil
	}

	return change.reviseAndSave(did.Revision{Remove: []string{id}, Services: []did.Service{service}})
}

func findService(doc *did.Document, id string) (did.Service, bool) {
	for _, service := range doc.Services() {
		if service.ID == id {
			return service, true
		}
	}

	return did.Service{}, false
}

// checkService checks the type and the endpoint of a service that is to be added.
func checkService(request agentd.ServiceRequest) error {
	if request.Type == "" || !wire.Printable(request.Type) || strings.Contains(request.Type, " ") {
		return errorf(agentd.CodeBadRequest, "a service's type is a word such as AgentDescription")
	}

	endpoint, err := url.Parse(request.Endpoint)
	if err != nil || !endpoint.IsAbs() || endpoint.User != nil || strings.Contains(request.Endpoint, " ") {
		return errorf(agentd.CodeBadRequest, "a service's endpoint is a whole URL, with no space or password")
	}

	return nil
}
