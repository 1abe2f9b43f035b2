package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestYAMLKeepsOrderAndMerges(t *testing.T) {
	text := "base: &b {z: 1, a: x}\r\nuse:\r\n  <<: *b\r\n  a: 2024-01-02\r\n  200: [true, ~, 0x10, .inf, '7', <b>]\r\n"
	want := `{"base":{"z":1,"a":"x"},"use":{"a":"2024-01-02","200":[true,null,16,".inf","7","<b>"],"z":1}}`
	if got, err := ToJSON([]byte(text)); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestHostileTextIsRefused(t *testing.T) {
	var aliases, merges strings.Builder
	aliases.WriteString("a0: &a0 [x]\n")
	merges.WriteString("a0: &a0 {}\n")
	for i := 1; i < 30; i++ {
		earlier := strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [%s]\n", i, earlier)
		fmt.Fprintf(&merges, "a%d: &a%[1]d {<<: [%s]}\n", i, earlier)
	}
	for name, text := range map[string]string{
		"alias bomb":   aliases.String(),
		"merge bomb":   merges.String(),
		"long aliases": "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]",
		"alias cycle":  "a: &a [*a]",
		"deep JSON":    strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1),
		"deep YAML":    "a: " + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth),
		"many nodes":   "a: [" + strings.Repeat("1,", 4<<20-10) + "]",
	} {
		if _, err := ToJSON([]byte(text)); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := ToJSON([]byte(strings.Repeat("[", MaxDepth) + `"[[\"["` + strings.Repeat("]", MaxDepth))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestSchemaStandsAlone(t *testing.T) {
	refs := NewRefs(json.RawMessage(`{"s": {
		"a/b": {"type": "number", "nullable": true, "minimum": 0, "exclusiveMinimum": true},
		"tree": {"$id": "x", "properties": {"id": {"$ref": "#/s/a~1b"}, "child": {"$ref": "#/s/tree"}}},
		"far": {"$ref": "https://other.test/s.json"}}}`))
	schema := testenv.Must(refs.Schema(json.RawMessage(`{"$ref": "#/s/tree"}`)))
	if want := `{"properties":{"id":{"type":["number","null"],"minimum":0,"exclusiveMinimum":0},"child":{}}}`; string(schema) != want {
		t.Errorf("got %s", schema)
	}
	for value, ok := range map[string]bool{"1": true, "null": true, "0": false, `"1"`: false} {
		if err := testenv.Must(CompileSchema(schema)).Check(map[string]json.RawMessage{"id": json.RawMessage(value)}); (err == nil) != ok {
			t.Errorf("%s: %v", value, err)
		}
	}
	if _, err := refs.Schema(json.RawMessage(`{"items": {"$ref": "#/s/far"}}`)); !errors.Is(err, ErrExternalRef) {
		t.Errorf("got %v", err)
	}
}

func TestReferenceBombStaysSmall(t *testing.T) {
	levels := []string{`"0": {"type": "string"}`}
	for i := 1; i < 40; i++ {
		levels = append(levels, fmt.Sprintf(`"%d": {"properties": {"a": {"$ref": "#/%d"}, "b": {"$ref": "#/%[2]d"}, "c": {"$ref": "#/%[2]d"}}}`, i, i-1))
	}
	schema, err := NewRefs(json.RawMessage("{" + strings.Join(levels, ",") + "}")).Schema(json.RawMessage(`{"$ref": "#/39"}`))
	if err != nil || len(schema) > maxSchemaSize || !strings.Contains(string(schema), `"c":{"properties"`) {
		t.Errorf("got %d bytes, %v", len(schema), err)
	}
}

func TestOneBadMemberSparesOnlyItself(t *testing.T) {
	v, err := CompileSchema(json.RawMessage(`{"additionalProperties": false, "properties": {"a": {"pattern": "(?=x)"}, "n": {"maximum": 3}}}`))
	if !errors.Is(err, ErrSchema) || !strings.Contains(err.Error(), `property "a"`) {
		t.Errorf("the bad member is not named: %v", err)
	}
	for arguments, want := range map[string]string{`{"a": "y", "n": 3}`: "<nil>", `{"n": 4}`: "n: maximum", `{"m": 1}`: `no argument "m"; there are: a, n`} {
		if err := v.Check(Lenient[map[string]json.RawMessage](json.RawMessage(arguments))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", arguments, err)
		}
	}
}

func TestSchemaThatDoesNotCompileIsAnError(t *testing.T) {
	for schema, compiles := range map[string]bool{
		``:                                     true,
		`true`:                                 true,
		`{"properties": {"a": true}}`:          true,
		`"object"`:                             false,
		`{"required": "a"}`:                    false,
		`{"patternProperties": {"(?=x)": {}}}`: false,
		`{"properties": {"a": {"type": 1}}}`:   false,
	} {
		validator, err := CompileSchema(json.RawMessage(schema))
		if validator == nil || errors.Is(err, ErrSchema) == compiles {
			t.Errorf("%s: got %v, %v", schema, validator, err)
		}
	}
}

func FuzzToJSON(f *testing.F) {
	for _, seed := range []string{"a: &a {b: [1, x]}\nc: {<<: *a}", `{"$ref": "#"}`, `{"properties": {"a": {"$ref": "#/properties/a"}}, "oneOf": [true, 1]}`, "? [a]\n: b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		raw, err := ToJSON(text)
		if err != nil {
			return
		}
		if !json.Valid(raw) || CheckDepth(raw) != nil {
			t.Fatalf("got %s", raw)
		}
		if schema, err := NewRefs(raw).Schema(raw); err == nil {
			if !json.Valid(schema) {
				t.Fatalf("got %s", schema)
			}
			validator, _ := CompileSchema(schema)
			_ = validator.Check(map[string]json.RawMessage{"a": json.RawMessage("[1]")}) // it must only end
		}
	})
}

func TestInvisibleYAMLFaultsAreNamed(t *testing.T) {
	for _, text := range []string{"a:\n\tb: 1", "a: 1\nb:\u00a0c\nd: 2"} {
		if _, err := ToJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), "line 2 has a tab or a no-break space") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
