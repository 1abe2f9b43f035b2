package a2a

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

func TestDialects(t *testing.T) {
	parts := []Part{{Text: ""}, {Data: json.RawMessage(`{"data":1}`)}, {File: &File{Name: "f", Content: []byte{0xfb}}}}
	m := Message{ID: "m", FromAgent: true, Parts: parts}
	task := Task{"t", "c", Status{Canceled, &m, "now"}, []Artifact{{"a", "n", parts}}, []Message{m}}
	for d, want := range map[Dialect]string{
		V1:      `{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":""},{"data":{"data":1}},{"raw":"+w==","filename":"f"}]}`,
		V03:     `{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":""},{"kind":"data","data":{"data":1}},{"kind":"file","file":{"bytes":"+w==","name":"f"}}]}`,
		V03REST: `{"messageId":"m","role":"ROLE_AGENT","content":[{"text":""},{"data":{"data":{"data":1}}},{"file":{"fileWithBytes":"+w==","name":"f"}}]}`,
	} {
		if got := testenv.Must(json.Marshal(d.writeMessage(m))); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		written := testenv.Must(d.WriteTask(task))
		for _, raw := range []json.RawMessage{written, wrap("task", written), []byte(strings.ReplaceAll(string(written), "+w==", "-w"))} {
			if e, err := d.ReadEvent(raw); err != nil || !reflect.DeepEqual(e.Task, &task) {
				t.Errorf("%s was read as %+v, %v", raw, e.Task, err)
			}
		}
	}
}

func TestApplyRefusesAnotherTask(t *testing.T) {
	task := Task{ID: "t"}
	if err := task.Apply(Event{TaskID: "u", Status: &Status{State: Completed}}); err == nil || task.Status.State != "" {
		t.Errorf("got %+v, %v", task, err)
	}
}
