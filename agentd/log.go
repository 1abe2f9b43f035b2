package agentd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// An Event is one line of the audit log. It never holds a query or a header.
// Its texts come from clients: long ones are cut, and characters that do not
// print are percent-encoded.
type Event struct {
	Time time.Time `json:"time"`
	// Action is what was asked: sign, new, import, remove, backup, restore,
	// grant, revoke, approve, deny, lock, unlock and so on.
	Action string `json:"action"`
	// Error is empty if the action was done.
	Error    Code   `json:"error,omitempty"`
	Identity string `json:"identity,omitempty"`
	Grant    string `json:"grant,omitempty"`
	// UID and PID are the client's. They are -1 and 0 where the system cannot say.
	UID    int    `json:"uid"`
	PID    int    `json:"pid"`
	Method string `json:"method,omitempty"`
	Origin string `json:"origin,omitempty"`
	Path   string `json:"path,omitempty"`
	Legacy bool   `json:"legacy,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// A LogQuery picks events. Its zero value picks all that are kept.
type LogQuery struct {
	// Identity, Grant and Action, if set, each keep only the events that have that value.
	Identity string
	Grant    string
	Action   string
	// Refused keeps only the events that have an Error.
	Refused bool
	// Since drops the events before it.
	Since time.Time
	// Last, if positive, keeps only so many of the past events.
	Last int
	// Follow goes on with new events, until the context ends or the daemon stops.
	Follow bool
}

// Log returns events, oldest first. An error is the last thing that it yields.
func (c *Client) Log(ctx context.Context, query LogQuery) iter.Seq2[Event, error] {
	route := "log?" + query.encode()

	return func(yield func(Event, error) bool) {
		body, err := c.send(ctx, http.MethodGet, route, nil)
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer body.Close()

		decoder := json.NewDecoder(body)
		for {
			var event Event
			err := decoder.Decode(&event)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Event{}, fmt.Errorf("reading the log: %w", err))
				return
			}

			if !yield(event, nil) {
				return
			}
		}
	}
}

func (q LogQuery) encode() string {
	return url.Values{
		"identity": {q.Identity},
		"grant":    {q.Grant},
		"action":   {q.Action},
		"since":    {q.Since.Format(time.RFC3339Nano)},
		"refused":  {strconv.FormatBool(q.Refused)},
		"last":     {strconv.Itoa(q.Last)},
		"follow":   {strconv.FormatBool(q.Follow)},
	}.Encode()
}
