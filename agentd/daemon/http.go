package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/signer"
)

// route adapts a typed function to JSON over HTTP. A GET has no message.
func route[Message, Reply any](d *Daemon, f func(*http.Request, Message) (Reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message Message
		if r.Method != http.MethodGet {
			if err := decode(r.Body, &message); err != nil {
				d.reply(w, nil, errorf(agentd.CodeBadRequest, "bad message: %v", err))
				return
			}
		}
		result, err := f(r, message)
		d.reply(w, result, err)
	})
}

// decode refuses unknown members, because ignoring a misspelled "body_sha256"
// would sign something other than what was meant.
func decode(body io.Reader, message any) error {
	text, err := textfile.ReadFrom(body, "it", api.MaxMessageSize)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(message); {
	case errors.Is(err, io.EOF):
		return nil // no body is an empty object
	case err != nil:
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

func (d *Daemon) reply(w http.ResponseWriter, result any, err error) {
	// A client that stops reading loses its answer and holds up nobody.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(10 * time.Second))
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		code := codeOf(err)
		if code == agentd.CodeInternal {
			d.config.Logger.Error("request failed", "error", err)
		}
		w.WriteHeader(statusOf(code))
		result = &agentd.Error{Code: code, Message: err.Error()}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result)
}

func errorf(code agentd.Code, format string, args ...any) error {
	return &agentd.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func codeOf(err error) agentd.Code {
	switch {
	case agentd.CodeOf(err) != "":
		return agentd.CodeOf(err)
	case errors.Is(err, signer.ErrInvalidRequest):
		return agentd.CodeBadRequest
	case errors.Is(err, keystore.ErrNeedPassphrase):
		return agentd.CodeNeedPassphrase
	case errors.Is(err, keystore.ErrNewPassphrase):
		return agentd.CodeNewPassphrase
	case errors.Is(err, keystore.ErrWrongPassphrase):
		return agentd.CodeWrongPassphrase
	case errors.Is(err, keystore.ErrLocked):
		return agentd.CodeStoreLocked
	case errors.Is(err, keystore.ErrUnreachable):
		return agentd.CodeStoreUnreachable
	case errors.Is(err, keystore.ErrMissing):
		return agentd.CodeKeyMissing
	}
	return agentd.CodeInternal
}

func statusOf(code agentd.Code) int {
	switch code {
	case agentd.CodeBadRequest, agentd.CodeAmbiguous:
		return http.StatusBadRequest
	case agentd.CodeForbidden:
		return http.StatusForbidden
	case agentd.CodeNotFound:
		return http.StatusNotFound
	case agentd.CodeExists:
		return http.StatusConflict
	case agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase, agentd.CodeStoreLocked:
		return http.StatusLocked
	case agentd.CodeStoreUnreachable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
