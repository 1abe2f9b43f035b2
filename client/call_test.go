package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestArgumentsFollowTheSchema(t *testing.T) {
	a := &Action{InputSchema: json.RawMessage(`{"required": ["zip"], "properties": {
		"zip": {"type": "string"}, "n": {"type": "integer", "maximum": 9007199254740999}, "on": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
		"ids": {"type": "array", "items": {"type": "number"}}, "at": {"type": "object"}, "size": {"enum": [1, 2]}}}`)}
	for words, want := range map[string]string{
		"zip=0150|n= +9007199254740993|on=TRUE":   `{"n":9007199254740993,"on":true,"zip":"0150"}`,
		"zip=a=b|ids=1|ids=2.5|size=2|other=3":    `{"ids":[1,2.5],"other":"3","size":2,"zip":"a=b"}`,
		`zip=|ids=[3]|at={"x":1}|other:=[1,null]`: `{"at":{"x":1},"ids":[3],"other":[1,null],"zip":""}`,
		"n=1": "missing zip", "zip": "want name=value", "zip=1|zip=2": "given twice", "zip:=x": "followed by JSON",
		"zip=1|n=x": "n must be of type integer", "zip=1|n=1.5": "n: type", "zip=1|size=3": "size: enum", "zip=1|n=": "n must be",
	} {
		arguments, err := a.ParseArguments(strings.Split(words, "|"))
		if err == nil {
			err = a.checkArguments(arguments)
		}
		if got := string(testenv.Must(json.Marshal(arguments))); err == nil && got != want || err != nil && (!errors.Is(err, ErrArguments) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v", words, got, err)
		}
	}
}

// steps records what is sent, and when consent is asked.
type steps struct{ seen []string }

func (s *steps) step(name string) *Result { s.seen = append(s.seen, name); return &Result{} }

func (s *steps) Run(context.Context, Call) (*Result, error)    { return s.step("run"), nil }
func (s *steps) Resume(context.Context, Call) (*Result, error) { return s.step("resume"), nil }
func (s *steps) Preview(context.Context, Call) (*Result, Runner, error) {
	return s.step("preview"), nil, nil
}

func TestConsentComesFirst(t *testing.T) {
	const here, elsewhere = "https://site.test/x", "https://site.test:8443/x"
	for _, c := range []struct {
		action  Action
		call    Call
		yes, no string
	}{
		{Action{Effect: Read, Endpoint: "HTTPS://SITE.test:443/{a b}"}, Call{}, "run", "run"},
		{Action{Effect: Read, Endpoint: elsewhere}, Call{}, "ask run", "ask"},
		{Action{Effect: Read, Endpoint: here, NeedsHuman: true}, Call{}, "preview ask run", "preview ask"},
		{Action{Effect: Unknown, Endpoint: here}, Call{}, "preview ask run", "preview ask"},
		{Action{Effect: Write, Endpoint: elsewhere}, Call{}, "ask preview ask run", "ask"},
		{Action{Effect: Write, Endpoint: here}, Call{Resume: "1"}, "resume", "resume"},
		{Action{Effect: Write, Endpoint: here}, Call{Resume: "1", Arguments: Arguments{"text": json.RawMessage(`"x"`)}}, "ask resume", "ask"},
	} {
		for want, answer := range map[*string]error{&c.yes: nil, &c.no: ErrNeedsConsent} {
			s := &steps{}
			c.action.Runner, c.action.named = s, "https://site.test"
			c.call.Approve = func(context.Context, Consent) error { s.step("ask"); return answer }
			if _, err := c.action.Call(t.Context(), c.call); strings.Join(s.seen, " ") != *want || (err != nil) != strings.HasSuffix(*want, "ask") {
				t.Errorf("%+v: got %q, %v; want %q", c.action, s.seen, err, *want)
			}
		}
	}
}

func TestSendNamesAnUnclearFailure(t *testing.T) {
	var elsewhere atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<20))
			}
		case "/refuse":
			http.Error(w, `{"error": "Invalid parameters", "details": ["no city"], "retry_after": 7}`, http.StatusTooManyRequests)
		default:
			panic(http.ErrAbortHandler)
		}
	}))
	send := func(path string, effect Effect) error {
		resp, err := Send(server.Client(), testenv.Must(http.NewRequest(http.MethodPost, server.URL+path+"?s3cret", nil)), effect)
		if err == nil {
			_, err = ResultOf(resp, nil)
		}
		return err
	}
	for path, want := range map[string]string{"/away": "not followed", "/endless": "limit of 32 MiB", "/refuse": "HTTP 429: Invalid parameters (no city)", "/drop": ErrUnclear.Error()} {
		if err := fmt.Sprint(send(path, Write)); !strings.Contains(err, want) || strings.Contains(err, "s3cret") {
			t.Errorf("%s: %s", path, err)
		}
	}
	read := send("/drop", Read)
	server.Close()
	if unsent := send("/", Write); errors.Is(read, ErrUnclear) || errors.Is(unsent, ErrUnclear) || unsent == nil || elsewhere.Load() != 0 {
		t.Errorf("a read: %v; never sent: %v", read, unsent)
	}
}
