package peers_test

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/testenv/peers"
	a2aprotocol "github.com/didwba/didwba/protocol/a2a"
)

// An agent is one version and binding of one SDK's server.
type agent struct {
	*a2a.Client
	sdk      peers.SDK
	endpoint string
	card     *a2aprotocol.Card
	key      crypto.PublicKey
	action   *client.Action
}

func TestOurClientWithOfficialServers(t *testing.T) {
	for _, sdk := range []peers.SDK{peers.Go, peers.JS} {
		t.Run(string(sdk), func(t *testing.T) {
			t.Parallel()
			origin, key := peers.Serve(t, sdk)
			for endpoint, binding := range map[string]string{"rpc-1.0": "JSONRPC", "rpc-0.3": "JSONRPC", "rest-1.0": "HTTP+JSON", "rest-0.3": "HTTP+JSON"} {
				t.Run(endpoint, func(t *testing.T) {
					a := open(t, origin+"/"+endpoint)
					a.sdk, a.endpoint, a.key = sdk, endpoint, key
					t.Run("polled", func(t *testing.T) { a.converse(t, false) })
					t.Run("streamed", func(t *testing.T) { a.converse(t, true) })
					t.Run("cancel", a.cancel)
					t.Run("files", a.files)
					t.Run("push", a.push)
					t.Run("list", a.list)
					t.Run("cards", a.cards)
					if in := a.Interface(); in.Binding != binding || !strings.HasSuffix(endpoint, in.Version) {
						t.Errorf("spoke %+v", in)
					}
				})
			}
		})
	}
}

func open(t *testing.T, address string) agent {
	c := testenv.Must(client.New(client.Config{HTTP: http.DefaultClient, Protocols: []client.Protocol{a2a.Protocol{}}}))
	site, err := c.Discover(t.Context(), testenv.Must(client.ParseTarget(address)))
	if err != nil || len(site.Agents) != 1 {
		t.Fatalf("found %+v, %v", site, err)
	}
	card := testenv.Must(a2a.FetchCard(t.Context(), http.DefaultClient, site.Agents[0].URL))
	return agent{Client: testenv.Must(a2a.NewClient(http.DefaultClient, card)), card: card, action: &site.Agents[0].Actions[0]}
}

func (a agent) call(t *testing.T, call client.Call, text string) (*client.Result, error) {
	call.Approve = func(context.Context, client.Consent) error { return nil }

	if text != "" {
		call.Arguments = client.Arguments{"text": document.Quote(text)}
	}
	return a.action.Call(t.Context(), call)
}

func (a agent) converse(t *testing.T, streamed bool) {
	expect := func(text, resume string, state client.State, want string) (id string, chunks []string) {
		t.Helper()
		call := client.Call{Wait: time.Minute, Resume: resume}
		if streamed {
			call.OnText = func(s string) { chunks = append(chunks, s) }
		}
		got, err := a.call(t, call, text)
		if err != nil || got.State != state || got.Text != want || streamed && strings.Join(chunks, "") != want {
			t.Fatalf("%q gave %+v in chunks %q, %v; want %s, %q", text, got, chunks, err, state, want)
		}
		return got.ID, chunks
	}
	expect("hello", "", client.Done, "hello to you")
	if _, chunks := expect("count", "", client.Done, "one two three"); streamed && len(chunks) != 3 {
		t.Errorf("streamed %q", chunks)
	}
	id, _ := expect("ask", "", client.InputRequired, "where?")
	expect("", id, client.InputRequired, "where?")
	expect("Oslo", id, client.Done, "sunny in Oslo")
	expect("", id, client.Done, "sunny in Oslo")

	_, err := a.call(t, client.Call{Wait: time.Minute}, "fail")
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Code != "failed" || e.Message != "no luck" {
		t.Errorf("a failed task gave %v", err)
	}
}

func (a agent) hang(t *testing.T) string {
	got, err := a.call(t, client.Call{}, "hang")
	if err != nil || got.State != client.Pending || got.ID == "" {
		t.Fatalf("got %+v, %v", got, err)
	}
	return got.ID
}

func (a agent) cancel(t *testing.T) {
	id := a.hang(t)
	if got, err := a.call(t, client.Call{Resume: id, Wait: 30 * time.Millisecond, OnText: func(string) {}}, ""); err != nil || got.State != client.Pending {
		t.Fatalf("a bounded wait gave %+v, %v", got, err)
	}
	var followed a2aprotocol.Task
	for e, err := range a.Subscribe(t.Context(), id) {
		if err != nil {
			t.Fatal(err)
		}
		if followed.ID == "" {
			if task, err := a.Cancel(t.Context(), id); err != nil || task.Status.State != a2aprotocol.Canceled {
				t.Fatalf("cancel gave %+v, %v", task, err)
			}
		}
		testenv.Check(followed.Apply(e))
	}
	if task, err := a.Wait(t.Context(), id); err != nil || task.Status.State != a2aprotocol.Canceled || followed.Status.State != a2aprotocol.Canceled {
		t.Errorf("polled %+v, %v; followed %+v", task, err, followed)
	}
	_, err := a.Task(t.Context(), "no/such:task")
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Code != "TASK_NOT_FOUND" {
		t.Errorf("an unknown task gave %v", err)
	}
}

func (a agent) files(t *testing.T) {
	parts := []a2aprotocol.Part{
		{Text: "echo"},
		{Data: json.RawMessage(`{"data":{"n":1}}`)},
		{File: &a2aprotocol.File{MediaType: "image/png", Content: []byte{0xfb, 0xff, 0}}},
		{File: &a2aprotocol.File{MediaType: "text/csv", URL: "https://files.test/a.csv"}},
	}
	if a.endpoint != "rest-0.3" { // its files have no name
		parts[2].File.Name = "a.png"
	} else if a.sdk == peers.Go { // which wants base64 inside the base64, against the proto file
		parts[2].File.Content = base64.StdEncoding.AppendEncode(nil, parts[2].File.Content)
	}
	sent, err := a.Send(t.Context(), a2aprotocol.Message{Parts: parts})
	if err != nil {
		t.Fatal(err)
	}
	task := testenv.Must(a.Wait(t.Context(), sent.TaskID))
	if got, want := testenv.Must(json.Marshal(task.Artifacts[0].Parts)), testenv.Must(json.Marshal(parts)); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func (a agent) push(t *testing.T) {
	id, want := a.hang(t), a2aprotocol.Push{ID: "p1", URL: "https://hook.test/a2a", Token: "t", Scheme: "Bearer", Credentials: "c"}
	if got, err := a.SetPush(t.Context(), id, want); err != nil || got != want {
		t.Fatalf("set %+v, %v", got, err)
	}
	if got, err := a.Push(t.Context(), id, want.ID); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := a.Pushes(t.Context(), id); err != nil || !slices.Equal(got, []a2aprotocol.Push{want}) {
		t.Errorf("listed %+v, %v", got, err)
	}
	if err := a.DeletePush(t.Context(), id, want.ID); err != nil {
		t.Error(err)
	}
	if got, err := a.Pushes(t.Context(), id); err != nil || got != nil {
		t.Errorf("left %+v, %v", got, err)
	}
}

func (a agent) list(t *testing.T) {
	filter := a2aprotocol.Filter{State: a2aprotocol.Failed, PageSize: 1}
	one, next, err := a.Tasks(t.Context(), filter)
	if strings.HasSuffix(a.endpoint, "0.3") {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("0.3 gave %v", err)
		}
		return
	}
	if err != nil || len(one) != 1 || next == "" {
		t.Fatalf("got %+v, %q, %v", one, next, err)
	}
	filter.PageToken = next
	two, _, err := a.Tasks(t.Context(), filter)
	if err != nil || len(two) != 1 || two[0].ID == one[0].ID || two[0].Status.State != a2aprotocol.Failed {
		t.Errorf("the second page is %+v, %v", two, err)
	}
}

func (a agent) cards(t *testing.T) {
	if got, err := a.ExtendedCard(t.Context()); err != nil || got.Name != "extended peer" {
		t.Errorf("the extended card is %+v, %v", got, err)
	}
	if strings.HasSuffix(a.endpoint, "1.0") {
		if got, err := a2a.VerifyCard(a.card, a.key); err != nil || !reflect.DeepEqual(got.Interfaces, a.card.Interfaces) {
			t.Errorf("the signed card is %+v, %v", got, err)
		}
	}
}
