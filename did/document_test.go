package did_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

const head = `{"id":"` + plainDID + `"`

func nested(depth int) string {
	return head + `,"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func sized(size int) string { return head + strings.Repeat(" ", size-len(head)-1) + "}" }

func TestMalformedDocuments(t *testing.T) {
	for cause, texts := range map[string][]string{
		"bad JSON on line 1": {"", head, head + "}{}"},
		"bad JSON on line 3": {head + ",\n\n}"},
		"not an object":      {"null", "[]", `"x"`},
		"HTML":               {"\n<!doctype html>"},
		"UTF-8":              {head + ",\"x\":\"\xff\"}", "\ufeff" + head + ",\"x\":\"\xff\"}"},
		`no "id"`:            {"{}", `{"id":7}`, `{"ID":"` + plainDID + `"}`},
		"invalid DID":        {`{"id":"did:wba:127.0.0.1"}`},
		"twice":              {head + `,"\u0069d":"x"}`, head + `,"x":[{"a":1,"a":1}]}`},
		"true or false":      {head + `,"deactivated":"true"}`},
		"deeper than 32":     {nested(33), nested(5000)},
		"1 MiB":              {sized(did.MaxDocumentSize + 1)},
	} {
		for _, text := range texts {
			if _, err := did.ParseDocument([]byte(text)); !errors.Is(err, did.ErrMalformed) || !says(err, cause) {
				t.Errorf("%.60q: %v, want %q", text, err, cause)
			}
		}
	}
	for _, text := range []string{nested(32), sized(did.MaxDocumentSize)} {
		if _, err := did.ParseDocument([]byte(text)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
	}
}

func TestServices(t *testing.T) {
	report := did.Inspect([]byte(head + `,"service":[7,
		{"id":"#ad","type":"AgentDescription","serviceEndpoint":"https://example.com/ad"},
		{"id":"#x","type":["A",1,"B"],"serviceEndpoint":{"origins":[]}}]}`))
	s := report.Document.Services()
	if len(s) != 2 || len(report.Problems) != 1 || s[0].ID != plainDID+"#ad" || s[0].Endpoint != "https://example.com/ad" ||
		!slices.Equal(s[1].Types, []string{"A", "B"}) || s[1].Endpoint != "" || !strings.Contains(string(s[1].JSON), "origins") {
		t.Errorf("services %s, problems %q", s, report.Problems)
	}
}

func TestInspectNamesAFaultyDocument(t *testing.T) {
	id := plainDID + ":e1_" + fp
	report := did.Inspect(marshal(obj{"id": id, "authentication": slices.Repeat(list{"#gone"}, 500)}))
	if report.ID != id || report.Document != nil || !errors.Is(report.Err, did.ErrBinding) || len(report.Problems) != 100 {
		t.Errorf("%s: %v, with %d problems", report.ID, report.Err, len(report.Problems))
	}
}

func TestDocumentIsImmutableAndKeepsUnknownMembers(t *testing.T) {
	text := marshal(obj{"id": plainDID, "x": 1, "authentication": list{edMethod("#a", 1)}})
	want := string(text)
	doc := testenv.Must(did.ParseDocument(text))
	clear(text)
	clear(doc.JSON())
	clear(doc.Authentication())
	if string(marshal(doc)) != want || fragments(doc) != "#a" {
		t.Errorf("the document became %s", doc.JSON())
	}
	for spelling, equal := range map[string]bool{`"x" : 1.0`: true, `"x":2`: false} {
		if other := testenv.Must(did.ParseDocument([]byte(strings.Replace(want, `"x":1`, spelling, 1)))); doc.Equal(other) != equal {
			t.Errorf("with %s: want Equal to be %t", spelling, equal)
		}
	}
}

func FuzzParseDocument(f *testing.F) {
	for _, profile := range []did.Profile{did.E1, did.K1, did.Web} {
		f.Add(testenv.Must(did.Create(did.Template{Location: "example.com/al", Profile: profile})).Document.JSON())
	}
	f.Add([]byte(nested(33)))
	f.Add([]byte("\xff\xfe{\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := did.ParseDocument(data)
		if report := did.Inspect(data); (err == nil) != (report.Err == nil) {
			t.Fatalf("ParseDocument: %v, but Inspect: %v", err, report.Err)
		}
		if err != nil {
			if !errors.Is(err, did.ErrMalformed) && !errors.Is(err, did.ErrBinding) && !errors.Is(err, did.ErrProof) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return
		}
		if again, err := did.ParseDocument(doc.JSON()); err != nil || fragments(again) != fragments(doc) {
			t.Fatalf("the document's own JSON reads differently: %v", err)
		}
	})
}
