package a2a

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// MediaType is the content type of version 1.0 over HTTP+JSON. Every other dialect uses application/json.
const MediaType = "application/a2a+json"

// A Request is a call of one method, before it has a version or a binding. Each method uses only
// the fields that concern it.
type Request struct {
	Method Method
	// Tenant is the [Interface.Tenant] of the endpoint that gets the request.
	Tenant string
	// TaskID names the task, for every method that is about one existing task.
	TaskID string
	// Message is what [SendMessage] and [StreamMessage] send.
	Message Message
	// Filter narrows [ListTasks].
	Filter Filter
	// Push is the setting that [SetPush] stores. [GetPush] and [DeletePush] use only its ID.
	Push Push
}

// A Filter narrows [ListTasks]. Its zero value asks for the first page of all tasks.
type Filter struct {
	// ContextID, if set, selects the tasks of one conversation.
	ContextID string
	// State, if set, selects the tasks in that state.
	State State
	// PageSize is 1 to 100, or 0 for the agent's choice.
	PageSize int
	// PageToken is the token that came with the previous page.
	PageToken string
}

// wireParams has the parameters of every method in every dialect.
type wireParams struct {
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

// WriteParams returns a request's "params" for JSON-RPC, which are also its body over HTTP+JSON.
//
// [SendMessage] asks the agent to answer at once, since a blocking call that is cut short would lose
// the id of its task.
func (d Dialect) WriteParams(request Request) (json.RawMessage, error) {
	var params wireParams

	switch request.Method {
	case SendMessage, StreamMessage:
		message, err := json.Marshal(d.writeMessage(request.Message))
		if err != nil {
			return nil, err
		}
		params.Message = message

	case ListTasks:
		params = d.filterParams(request.Filter)

	case SetPush, GetPush, ListPushes, DeletePush:
		params = d.pushParams(request)

	default:
		params.ID = request.TaskID
	}

	if request.Method == SendMessage {
		params.Configuration = d.nonBlocking()
	}
	if d == V1 {
		params.Tenant = request.Tenant
	}

	return json.Marshal(params)
}

// nonBlocking returns the "configuration" that asks an agent not to wait for the end of a task.
func (d Dialect) nonBlocking() json.RawMessage {
	if d == V1 {
		return json.RawMessage(`{"returnImmediately":true}`)
	}
	return json.RawMessage(`{"blocking":false}`)
}

func (d Dialect) filterParams(filter Filter) wireParams {
	params := wireParams{ContextID: filter.ContextID, PageSize: filter.PageSize, PageToken: filter.PageToken}
	if filter.State != "" {
		params.Status = d.writeState(filter.State)
	}
	return params
}

// routes holds the HTTP method and the path of each method over HTTP+JSON, in version 1.0.
var routes = map[Method]string{
	SendMessage:     "POST /message:send",
	StreamMessage:   "POST /message:stream",
	GetTask:         "GET /tasks/{task}",
	ListTasks:       "GET /tasks",
	CancelTask:      "POST /tasks/{task}:cancel",
	SubscribeToTask: "POST /tasks/{task}:subscribe",
	SetPush:         "POST /tasks/{task}/pushNotificationConfigs",
	GetPush:         "GET /tasks/{task}/pushNotificationConfigs/{push}",
	ListPushes:      "GET /tasks/{task}/pushNotificationConfigs",
	DeletePush:      "DELETE /tasks/{task}/pushNotificationConfigs/{push}",
	GetExtendedCard: "GET /extendedAgentCard",
}

// Route returns the HTTP method and the URL of a request over HTTP+JSON. base is the URL of the
// interface. Route fails if an id cannot be a segment of a path.
func (d Dialect) Route(request Request, base *url.URL) (httpMethod string, address *url.URL, err error) {
	httpMethod, template := d.routeTemplate(request, base)

	path, err := fillPath(template, request)
	if err != nil {
		return "", nil, err
	}

	address = base.JoinPath(path)
	query := address.Query()
	if request.Method == ListTasks {
		d.addFilter(query, request.Filter)
	}
	address.RawQuery = query.Encode()

	return httpMethod, address, nil
}

// routeTemplate adapts a method's entry in [routes] to the dialect and the tenant.
func (d Dialect) routeTemplate(request Request, base *url.URL) (httpMethod, template string) {
	httpMethod, template, _ = strings.Cut(routes[request.Method], " ")

	if d != V03REST {
		if request.Tenant != "" {
			template = "/{tenant}" + template
		}
		return httpMethod, template
	}

	switch request.Method {
	case GetExtendedCard:
		template = "/card"
	case SubscribeToTask:
		httpMethod = http.MethodGet
	}

	// Version 0.3 has its routes below /v1, which some cards include in their URL.
	if !strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/v1") {
		template = "/v1" + template
	}
	return httpMethod, template
}

// fillPath puts a request's ids in the placeholders of a route.
func fillPath(template string, request Request) (string, error) {
	ids := map[string]string{"{tenant}": request.Tenant, "{task}": request.TaskID, "{push}": request.Push.ID}

	path := template
	for placeholder, id := range ids {
		if !strings.Contains(template, placeholder) {
			continue
		}
		if id == "" || id == "." || id == ".." {
			return "", fmt.Errorf("%q cannot be an id", id)
		}

		// An unescaped colon would start a verb such as :cancel.
		segment := strings.ReplaceAll(url.PathEscape(id), ":", "%3A")
		path = strings.Replace(path, placeholder, segment, 1)
	}
	return path, nil
}

func (d Dialect) addFilter(query url.Values, filter Filter) {
	if filter.ContextID != "" {
		query.Set("contextId", filter.ContextID)
	}
	if filter.State != "" {
		query.Set("status", d.writeState(filter.State))
	}
	if filter.PageSize != 0 {
		query.Set("pageSize", strconv.Itoa(filter.PageSize))
	}
	if filter.PageToken != "" {
		query.Set("pageToken", filter.PageToken)
	}
}
