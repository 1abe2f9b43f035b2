package anp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/testenv"
)

func shop(t *testing.T) *site {
	return serve(t, map[string]string{
		"/shop/ad": strings.Replace(ad("Shop", `"open.yaml"`, `"short.yaml"`, `"rpc.json"`, `"loose.json"`,
			`{"type":"NaturalLanguageInterface","content":"interface: {endpoints: [{name: ask, method: POST, path: /ask, sseSupport: true}]}"}`,
			`{"protocol":"openrpc","humanAuthorization":true,"content":{"openrpc":"1.3.2","methods":[{"name":"balance","x-effect":"read"}]}}`,
			`{"protocol":"HTTP","name":"add","url":"/api/did:wba:a%3A1/add"}`,
		), "{", `{"servers":[{"url":"/shop/rpc"}],`, 1),
		"/shop/open.yaml": `
openapi: 3.0.0
servers: [{url: "https://other.test"}, {url: ORIGIN/v1/}]
paths:
  /weather/{city}: {get: {operationId: weather, parameters: [{name: days, in: query, schema: {type: integer, maximum: 7}}]}}
  /far: {get: {operationId: far, servers: [{url: "https://other.test"}]}}`,
		"/shop/short.yaml": `
interface:
  endpoints:
    - {name: buy, method: post, path: "/buy/{sku}", parameters: [{name: n, type: int, required: true}, {name: by, type: date}]}
    - {name: find, method: GET, path: ORIGIN/find, parameters: [{name: q, type: string}]}`,
		"/shop/rpc.json": `{"openrpc":"1.3.2","servers":[{"url":"/{v}/rpc","variables":{"v":{"default":"v2"}}}],"methods":[
			{"name":"sum","x-effect":"read","params":[{"$ref":"#/components/contentDescriptors/A"},{"name":"b","schema":{"type":"number"}}]},
			{"name":"pair","paramStructure":"by-position","params":[{"name":"z"},{"name":"a"},{"name":"unused"}]}],
			"components":{"contentDescriptors":{"A":{"name":"a","required":true,"schema":{"$ref":"#/components/schemas/N"}}},"schemas":{"N":{"type":"integer"}}}}`,
		"/shop/loose.json": `{"jsonrpc":"2.0","methods":[{"name":"keyed","params":{"n":{"type":"float","required":true},"on":"bool"}},
			{"name":"whole","params":{"type":"object","properties":{"n":{"type":"integer"}}}}]}`,
	})
}

func yes(context.Context, client.Consent) error { return nil }

func call(t *testing.T, s *site, words string, c client.Call) (*client.Result, error) {
	fields := strings.Fields(words)
	_, action, err := s.discover(t, "/shop/ad").Find(fields[0])
	testenv.Check(err)
	if c.Arguments, err = action.ParseArguments(fields[1:]); err != nil {
		return nil, err
	}
	return action.Call(t.Context(), c)
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestCallsOfEachKind(t *testing.T) {
	const whole = `{"result":7,"error":null}`
	s, envelope := shop(t), regexp.MustCompile(`"jsonrpc":"2.0","id":"\w+",`)
	s.answer = answering(http.StatusOK, whole)
	for words, want := range map[string]string{
		"weather city=北/京 days=3": "GET /v1/weather/%E5%8C%97%2F%E4%BA%AC?days=3",
		"buy sku=7 n=2 by=today":  `POST /buy/7 {"by":"today","n":2}`,
		"find q=a&b":              "GET /find?q=a%26b",
		"add a:=1":                `POST /api/did:wba:a%3A1/add {"a":1}`,
		"sum a=1 b=2.5":           `POST /v2/rpc {"method":"sum","params":{"a":1,"b":2.5}}`,
		"pair a=1 z=2":            `POST /v2/rpc {"method":"pair","params":["2","1"]}`,
		"keyed n=1 on=true":       `POST /shop/rpc {"method":"keyed","params":{"n":1,"on":true}}`,
		"whole n=1":               `POST /shop/rpc {"method":"whole","params":{"n":1}}`,
		"balance":                 `POST /shop/rpc {"method":"balance","params":{}}`,
	} {
		result, err := call(t, s, words, client.Call{Approve: yes})
		last, data := s.requests()[len(s.requests())-1], whole
		if envelope.MatchString(last) {
			data = "7"
		}
		if err != nil || envelope.ReplaceAllString(last, "") != want || string(result.Data) != data || (data == "7") != strings.Contains(want, "rpc") {
			t.Errorf("%s: sent %s, and got %+v, %v", words, last, result, err)
		}
	}
}

func TestNothingIsSentWithoutConsentOrGoodArguments(t *testing.T) {
	s := shop(t)
	s.answer = func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was sent", r.URL) }
	for want, all := range map[error][]string{
		client.ErrNeedsConsent: {"buy sku=1 n=1", "add", "keyed n=1", "balance", "far", "ask"},
		client.ErrArguments:    {"weather", "weather city=..", "weather city=a days=8", "weather city=a hours=1", "sum b=1", "sum a=x", "buy n=1", "keyed"},
	} {
		for _, words := range all {
			if _, err := call(t, s, words, client.Call{}); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", words, err, want)
			}
		}
	}
}

func TestRPCErrorsAtAnyStatus(t *testing.T) {
	s := shop(t)
	for status, want := range map[int]int{http.StatusOK: 0, http.StatusBadRequest: 400, http.StatusInternalServerError: 500} {
		s.answer = answering(status, `{"jsonrpc":"2.0","id":null,"error":{"code":-32602,"message":"Invalid params"}}`)
		_, err := call(t, s, "sum a=1", client.Call{})
		if e, ok := errors.AsType[*client.Error](err); !ok || e.Code != "-32602" || e.Message != "Invalid params" || e.Status != want {
			t.Errorf("%d: %#v", status, err)
		}
	}
	s.answer = answering(http.StatusOK, "<html>")
	if _, err := call(t, s, "whole", client.Call{Approve: yes}); !errors.Is(err, client.ErrUnclear) {
		t.Errorf("a home page gave %v", err)
	}
}

func TestReplyStreamsIn(t *testing.T) {
	s, heard := shop(t), make(chan string, 2)
	s.answer = func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", strings.Split(r.Header.Get("Accept"), ",")[0])
		fmt.Fprint(w, "data: Sunny\n\n")
		w.(http.Flusher).Flush()
		select { // the rest waits until the caller has the first part
		case first := <-heard:
			fmt.Fprintf(w, "data: after %s\ndata: [DONE]\n\n", first)
		case <-r.Context().Done():
		}
	}
	result, err := call(t, s, "ask question=weather?", client.Call{Approve: yes, OnText: func(text string) { heard <- text }})
	if err != nil || result.Text != "Sunny\nafter Sunny\n" {
		t.Errorf("got %+v, %v", result, err)
	}
}
