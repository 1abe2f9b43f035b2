package a2a

import (
	"cmp"
	"encoding/json"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/uuid"
)

// A Push is a setting that asks an agent to POST a task's changes to a URL.
type Push struct {
	// ID names the setting. If it is empty, the agent chooses one.
	ID string
	// URL is where the agent sends the changes.
	URL string
	// Token is sent with each change, so that the receiver can recognise the setting.
	Token string
	// Scheme and Credentials make the Authorization header of each POST.
	Scheme      string
	Credentials string
}

// A wirePush is a push setting in any dialect. It is flat in version 1.0, and nested in version 0.3.
type wirePush struct {
	ID             string                 `json:"id,omitempty"`
	URL            string                 `json:"url,omitempty"`
	Token          string                 `json:"token,omitempty"`
	Authentication wirePushAuthentication `json:"authentication,omitzero"`
	Name           string                 `json:"name,omitempty"`
	Nested         *wirePush              `json:"pushNotificationConfig,omitempty"`
}

type wirePushAuthentication struct {
	Scheme      string   `json:"scheme,omitempty"`
	Schemes     []string `json:"schemes,omitempty"`
	Credentials string   `json:"credentials,omitempty"`
}

// ReadPush reads the result of [SetPush] or [GetPush], in any dialect.
func ReadPush(result json.RawMessage) Push {
	return document.Lenient[wirePush](result).read()
}

// ReadPushes reads the result of [ListPushes], in any dialect.
func ReadPushes(result json.RawMessage) []Push {
	wrapped := document.Lenient[struct{ Configs []wirePush }](result).Configs
	bare := document.Lenient[[]wirePush](result)

	var pushes []Push
	for _, wire := range append(wrapped, bare...) {
		pushes = append(pushes, wire.read())
	}
	return pushes
}

func (w wirePush) read() Push {
	if w.Nested != nil {
		return w.Nested.read()
	}

	// Version 0.3 has a list of schemes, of which the first is used.
	firstScheme := cmp.Or(w.Authentication.Schemes...)

	return Push{
		ID:          w.ID,
		URL:         w.URL,
		Token:       w.Token,
		Scheme:      cmp.Or(w.Authentication.Scheme, firstScheme),
		Credentials: w.Authentication.Credentials,
	}
}

// pushParams returns the parameters of any of the four methods for push settings.
func (d Dialect) pushParams(request Request) wireParams {
	push := request.Push
	setting := wirePush{
		ID:             push.ID,
		URL:            push.URL,
		Token:          push.Token,
		Authentication: wirePushAuthentication{Credentials: push.Credentials},
	}

	if d == V1 {
		setting.Authentication.Scheme = push.Scheme
		return wireParams{TaskID: request.TaskID, wirePush: setting}
	}

	// To get, list or delete settings in version 0.3, the member "id" names the task.
	if request.Method != SetPush {
		return wireParams{PushID: push.ID, wirePush: wirePush{ID: request.TaskID}}
	}

	if push.Scheme != "" {
		setting.Authentication.Schemes = []string{push.Scheme}
	}
	if d == V03 {
		return wireParams{TaskID: request.TaskID, wirePush: wirePush{Nested: &setting}}
	}

	// Over HTTP+JSON, version 0.3 names a setting by its path, so the setting needs an id.
	if setting.ID == "" {
		setting.ID = uuid.New()
	}
	named := wirePush{
		Name:   "tasks/" + request.TaskID + "/pushNotificationConfigs/" + setting.ID,
		Nested: &setting,
	}

	// a2a-js expects the setting as the body, and a2a-go as the body's "config", so both are sent.
	return wireParams{Config: &named, wirePush: named}
}
