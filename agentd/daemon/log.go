package daemon

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/audit"
)

// followInterval is how often a client that follows the log is sent the new events.
const followInterval = 100 * time.Millisecond

// handleLog streams the audit log's events as JSON lines.
func (d *Daemon) handleLog(w http.ResponseWriter, r *http.Request) {
	query, err := parseLogQuery(r.URL.Query())
	if err != nil {
		d.refuse(w, r, errorf(agentd.CodeBadRequest, "bad query: %v", err))
		return
	}

	// Events have an identity's name, and the query may have its DID.
	identity, err := d.state.get().find(query.Identity)
	if err == nil && query.Identity != "" {
		query.Identity = identity.Name
	}

	w.Header().Set("Content-Type", "application/x-ndjson")
	reader := d.audit.NewReader()

	for {
		if err := sendEvents(w, reader, query); err != nil {
			d.config.Logger.Error("cannot read the audit log", "error", err)
			panic(http.ErrAbortHandler) // A broken connection tells the client that it has only a part.
		}

		startWriteTimeout(w)
		err := http.NewResponseController(w).Flush()
		if err != nil || !query.Follow {
			return
		}

		query.Last = 0 // Last limits only the past events.

		select {
		case <-time.After(followInterval):
		case <-r.Context().Done():
			return
		case <-d.lifetime.Done():
			return
		}
	}
}

// sendEvents sends the reader's unread events that match a query. It fails only if the log cannot be read.
func sendEvents(w http.ResponseWriter, reader *audit.Reader, query agentd.LogQuery) error {
	encoder := newEncoder(w)
	send := func(event agentd.Event) {
		startWriteTimeout(w)
		_ = encoder.Encode(event) // The caller's flush reports a client that has left.
	}

	var tail []agentd.Event
	err := reader.Read(func(event agentd.Event) {
		if !matches(query, event) {
			return
		}
		if query.Last <= 0 {
			send(event)
			return
		}

		if len(tail) == query.Last {
			tail = tail[1:]
		}
		tail = append(tail, event)
	})
	if err != nil {
		return err
	}

	for _, event := range tail {
		send(event)
	}

	return nil
}

// parseLogQuery reports all bad values together.
func parseLogQuery(values url.Values) (agentd.LogQuery, error) {
	query := agentd.LogQuery{
		Identity: values.Get("identity"),
		Grant:    values.Get("grant"),
		Action:   values.Get("action"),
	}

	var errRefused, errFollow, errLast, errSince error
	query.Refused, errRefused = strconv.ParseBool(cmp.Or(values.Get("refused"), "false"))
	query.Follow, errFollow = strconv.ParseBool(cmp.Or(values.Get("follow"), "false"))
	query.Last, errLast = strconv.Atoi(cmp.Or(values.Get("last"), "0"))
	if values.Get("since") != "" {
		query.Since, errSince = time.Parse(time.RFC3339, values.Get("since"))
	}

	return query, errors.Join(errRefused, errFollow, errLast, errSince)
}

func matches(query agentd.LogQuery, event agentd.Event) bool {
	if query.Refused && event.Error == "" {
		return false
	}
	if event.Time.Before(query.Since) {
		return false
	}

	fits := func(want, got string) bool { return want == "" || strings.EqualFold(want, got) }

	return fits(query.Identity, event.Identity) && fits(query.Grant, event.Grant) && fits(query.Action, event.Action)
}
