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
)

const followInterval = 100 * time.Millisecond

// handleLog streams events as JSON lines.
func (d *Daemon) handleLog(w http.ResponseWriter, r *http.Request) {
	q, err := readLogQuery(r.URL.Query())
	if err != nil {
		d.refuse(w, r, errorf(agentd.CodeBadRequest, "bad query: %v", err))
		return
	}
	if record, err := d.state.get().find(q.Identity); err == nil && q.Identity != "" {
		q.Identity = record.Name // events have the name, and a DID may have been given
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	encoder, reader := newEncoder(w), d.audit.NewReader()
	send := func(e agentd.Event) {
		allowWriting(w)
		_ = encoder.Encode(e) // the flush fails too
	}
	for last := q.Last; ; last = 0 {
		var tail []agentd.Event
		err := reader.Read(func(e agentd.Event) {
			switch {
			case !matches(q, e):
			case last <= 0:
				send(e)
			default:
				tail = append(tail[max(0, len(tail)+1-last):], e)
			}
		})
		if err != nil {
			d.config.Logger.Error("cannot read the audit log", "error", err)
			panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
		}
		for _, e := range tail {
			send(e)
		}
		allowWriting(w)
		if http.NewResponseController(w).Flush() != nil || !q.Follow {
			return
		}
		select {
		case <-time.After(followInterval):
		case <-r.Context().Done():
			return
		case <-d.life.Done():
			return
		}
	}
}

func readLogQuery(v url.Values) (agentd.LogQuery, error) {
	q := agentd.LogQuery{Identity: v.Get("identity"), Grant: v.Get("grant"), Action: v.Get("action")}
	var errs [4]error
	q.Refused, errs[0] = strconv.ParseBool(cmp.Or(v.Get("refused"), "false"))
	q.Follow, errs[1] = strconv.ParseBool(cmp.Or(v.Get("follow"), "false"))
	q.Last, errs[2] = strconv.Atoi(cmp.Or(v.Get("last"), "0"))
	if v.Get("since") != "" {
		q.Since, errs[3] = time.Parse(time.RFC3339, v.Get("since"))
	}
	return q, errors.Join(errs[:]...)
}

func matches(q agentd.LogQuery, e agentd.Event) bool {
	fits := func(wanted, got string) bool { return wanted == "" || strings.EqualFold(wanted, got) }
	return fits(q.Identity, e.Identity) && fits(q.Grant, e.Grant) && fits(q.Action, e.Action) &&
		(!q.Refused || e.Error != "") && !e.Time.Before(q.Since)
}
