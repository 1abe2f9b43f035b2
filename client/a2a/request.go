package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// An endpoint is an interface that we can speak.
type endpoint struct {
	Interface
	address *url.URL
	dialect a2a.Dialect
}

// A request is an operation before it has a version or a binding.
type request struct {
	method  a2a.Method
	effect  client.Effect
	task    string
	message Message
	filter  Filter
	push    Push
}

func (r request) streams() bool {
	return r.method == a2a.StreamMessage || r.method == a2a.SubscribeToTask
}

// unclear marks an answer that does not say what became of a request that may write.
func (r request) unclear(err error) error {
	if r.effect == client.Read || errors.Is(err, client.ErrUnclear) {
		return err
	}
	return fmt.Errorf("%w: %w", client.ErrUnclear, err)
}

// params has the members of every method in every dialect.
type params struct {
	Tenant        string          `json:"tenant,omitempty"`
	TaskID        string          `json:"taskId,omitempty"`
	Message       json.RawMessage `json:"message,omitempty"`
	Configuration json.RawMessage `json:"configuration,omitempty"`
	ContextID     string          `json:"contextId,omitempty"`
	Status        string          `json:"status,omitempty"`
	PageSize      int             `json:"pageSize,omitempty"`
	PageToken     string          `json:"pageToken,omitempty"`
	PushID        string          `json:"pushNotificationConfigId,omitempty"`
	Config        *wirePush       `json:"config,omitempty"`
	wirePush
}

// A wirePush is flat in 1.0, and nested in 0.3.
type wirePush struct {
	ID             string `json:"id,omitempty"`
	URL            string `json:"url,omitempty"`
	Token          string `json:"token,omitempty"`
	Authentication struct {
		Scheme      string   `json:"scheme,omitempty"`
		Schemes     []string `json:"schemes,omitempty"`
		Credentials string   `json:"credentials,omitempty"`
	} `json:"authentication,omitzero"`
	Name   string    `json:"name,omitempty"`
	Nested *wirePush `json:"pushNotificationConfig,omitempty"`
}

func (w wirePush) read() Push {
	if w.Nested != nil {
		return w.Nested.read()
	}
	auth := w.Authentication
	return Push{ID: w.ID, URL: w.URL, Token: w.Token, Scheme: cmp.Or(auth.Scheme, cmp.Or(auth.Schemes...)), Credentials: auth.Credentials}
}

func (e endpoint) pushParams(r request) params {
	w := wirePush{ID: r.push.ID, URL: r.push.URL, Token: r.push.Token}
	w.Authentication.Credentials = r.push.Credentials
	if e.dialect == a2a.V1 {
		w.Authentication.Scheme = r.push.Scheme
		return params{TaskID: r.task, wirePush: w}
	}
	if r.method != a2a.SetPush {
		return params{PushID: r.push.ID, wirePush: wirePush{ID: r.task}}
	}
	if r.push.Scheme != "" {
		w.Authentication.Schemes = []string{r.push.Scheme}
	}
	if e.dialect == a2a.V03 {
		return params{TaskID: r.task, wirePush: wirePush{Nested: &w}}
	}
	// a2a-js takes the setting as the body, and a2a-go as the body's config.
	w.ID = cmp.Or(w.ID, newUUID())
	named := wirePush{Name: "tasks/" + r.task + "/pushNotificationConfigs/" + w.ID, Nested: &w}
	return params{Config: &named, wirePush: named}
}

func (e endpoint) params(r request) (p params, err error) {
	switch r.method {
	case a2a.SendMessage, a2a.StreamMessage:
		// A blocking send that is cut short would lose the task's id.
		if r.method == a2a.SendMessage && e.dialect == a2a.V1 {
			p.Configuration = json.RawMessage(`{"returnImmediately":true}`)
		} else if r.method == a2a.SendMessage {
			p.Configuration = json.RawMessage(`{"blocking":false}`)
		}
		p.Message, err = e.dialect.WriteMessage(r.message)
	case a2a.ListTasks:
		p = params{ContextID: r.filter.ContextID, PageSize: r.filter.PageSize, PageToken: r.filter.PageToken}
		if r.filter.State != "" {
			p.Status = e.dialect.WriteState(r.filter.State)
		}
	case a2a.SetPush, a2a.GetPush, a2a.ListPushes, a2a.DeletePush:
		p = e.pushParams(r)
	default:
		p.ID = r.task
	}
	if e.dialect == a2a.V1 {
		p.Tenant = e.Tenant
	}
	return p, err
}

// routes are those of HTTP+JSON.
var routes = map[a2a.Method]string{
	a2a.SendMessage:     "POST /message:send",
	a2a.StreamMessage:   "POST /message:stream",
	a2a.GetTask:         "GET /tasks/{task}",
	a2a.ListTasks:       "GET /tasks",
	a2a.CancelTask:      "POST /tasks/{task}:cancel",
	a2a.SubscribeToTask: "POST /tasks/{task}:subscribe",
	a2a.SetPush:         "POST /tasks/{task}/pushNotificationConfigs",
	a2a.GetPush:         "GET /tasks/{task}/pushNotificationConfigs/{push}",
	a2a.ListPushes:      "GET /tasks/{task}/pushNotificationConfigs",
	a2a.DeletePush:      "DELETE /tasks/{task}/pushNotificationConfigs/{push}",
	a2a.GetExtendedCard: "GET /extendedAgentCard",
}

func (e endpoint) route(r request, p params) (verb string, address *url.URL, err error) {
	verb, path, _ := strings.Cut(routes[r.method], " ")
	if e.dialect == a2a.V03REST {
		if path = strings.Replace(path, "extendedAgentCard", "card", 1); !strings.HasSuffix(strings.TrimRight(e.address.Path, "/"), "/v1") {
			path = "/v1" + path
		}
		if r.method == a2a.SubscribeToTask {
			verb = http.MethodGet
		}
	} else if e.Tenant != "" {
		path = "/{tenant}" + path
	}
	for place, id := range map[string]string{"{tenant}": e.Tenant, "{task}": r.task, "{push}": r.push.ID} {
		if strings.Contains(path, place) && (id == "" || id == "." || id == "..") {
			return "", nil, fmt.Errorf("%w: %q cannot be an id", client.ErrArguments, id)
		}
		// A colon would start a verb such as :cancel.
		path = strings.Replace(path, place, strings.ReplaceAll(url.PathEscape(id), ":", "%3A"), 1)
	}
	address = e.address.JoinPath(path)
	query := address.Query()
	for name, value := range map[string]string{"contextId": p.ContextID, "status": p.Status, "pageToken": p.PageToken} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if p.PageSize != 0 {
		query.Set("pageSize", strconv.Itoa(p.PageSize))
	}
	address.RawQuery = query.Encode()
	return verb, address, nil
}

func (e endpoint) newRequest(ctx context.Context, r request) (*http.Request, error) {
	name := e.dialect.Name(r.method)
	if name == "" {
		return nil, fmt.Errorf("%w: A2A %s has no %s", errors.ErrUnsupported, e.Version, r.method)
	}
	p, err := e.params(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}
	verb, address, mediaType := http.MethodPost, e.address, "application/json"
	body, _ := json.Marshal(p) // its raw parts were written just now
	if e.Binding == a2a.JSONRPC {
		body, _ = json.Marshal(a2a.Request{JSONRPC: "2.0", ID: document.Quote(newUUID()), Method: name, Params: body})
	} else if verb, address, err = e.route(r, p); err != nil {
		return nil, err
	} else if e.dialect == a2a.V1 {
		mediaType = "application/a2a+json"
	}
	if verb != http.MethodPost {
		body = nil
	}
	req, err := http.NewRequestWithContext(ctx, verb, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", mediaType)
	}
	req.Header.Set("Accept", "application/json, application/a2a+json")
	if r.streams() {
		req.Header.Set("Accept", "text/event-stream")
	}
	req.Header.Set(a2a.VersionHeader, e.dialect.Version())
	return req, nil
}
