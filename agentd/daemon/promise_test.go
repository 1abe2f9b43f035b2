package daemon

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// TestPromisedRoutes covers each route's JSON members too. The lines of the log
// are an [agentd.Event], which the Go API's record has.
func TestPromisedRoutes(t *testing.T) {
	var today []string
	d := &Daemon{}
	for socket, rs := range map[string]routes{"owner": d.ownerRoutes(), "grant": d.grantRoutes(&grantSocket{})} {
		delete(rs, "/")
		for pattern, handler := range rs {
			name := socket + " " + pattern
			today = append(today, name)
			if handler := reflect.TypeOf(handler); handler.Kind() == reflect.Struct {
				answer, _ := handler.FieldByName("answer")
				today = append(today, members(name+" takes ", answer.Type.In(1))...)
				today = append(today, members(name+" gives ", answer.Type.Out(0))...)
			}
		}
	}
	testenv.Promised(t, "../../api/socket.txt", today)
}

// members lists the leaves of a type's JSON.
func members(path string, t reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]():
		return []string{path + " JSON"}
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	case t == reflect.TypeFor[[]byte]():
		return []string{path + " base64"}
	case kind == reflect.Pointer:
		return members(path, t.Elem())
	case kind == reflect.Slice:
		return members(path+"[]", t.Elem())
	case kind == reflect.Map:
		return members(path+".*", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " " + kind.String()}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, members(path, field.Type)...)
		case field.IsExported() && name != "-":
			lines = append(lines, members(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return lines
}
