package document_test

import (
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/document"
)

func TestAmbiguousFilesAreRefusedWithTheLine(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": 1, "a": 2}`:                          `line 1: "a" appears twice`,
		"{\r\n\"a\": 1,\r\n\"\\u0061\": 1}":         `line 3: "a" appears twice`,
		"\n[{\"a\": {\n\"b\": [], \"b\": {}}}]":     `line 3: "b" appears twice`,
		"{\n\"a\": 1,\n}":                           "bad JSON on line 3",
		"{\"a\": \"one\ntwo\"}":                     "bad JSON on line 1",
		"{}\n{}":                                    "bad JSON on line 2",
		"{\"a\": \"M\xfcller\"}":                    "not UTF-8",
		"paths:\n  /a: {get: 1}\n  /a: {post: 1}\n": `line 3: "/a" appears twice`,
		"a:\n- 200: x\n  '200': y\n":                `line 3: "200" appears twice`,
		"a: 1\n---\nb: 2\n":                         "line 2: a second YAML document",
	} {
		err := document.CheckUnambiguous([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestUnambiguousFilesPass(t *testing.T) {
	for _, text := range []string{
		`{"a": {"a": "a"}, "A": [{"a": 1}, {"a": 1e999}], "b": ["a", "a"]}`,
		"---\na: a\nb: [a, a]\n---\n",
		"x: &x {a: 1}\ny: &y {b: 1}\nz:\n  <<: *x\n  <<: *y\n  a: 2\n",
	} {
		if err := document.CheckUnambiguous([]byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
