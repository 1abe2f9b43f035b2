package curl_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/cmd/didwba/internal/curl"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/textfile"
)

const (
	form  = "application/x-www-form-urlencoded"
	stdin = "X-A: in\r\n"
)

// sent is the part of a request that the flags decide.
type sent struct{ method, host, contentType, xa, body string }

func describe(method, host string, h http.Header, body []byte) sent {
	var xa string
	if values := h["X-A"]; values != nil {
		xa = "<" + strings.Join(values, "><") + ">"
	}
	return sent{method, host, h.Get("Content-Type"), xa, string(body)}
}

var meanings = []struct {
	args []string
	want sent
}{
	{nil, sent{method: "GET"}},
	{[]string{"-X", "DELETE"}, sent{method: "DELETE"}},
	{[]string{"-X", "patch"}, sent{method: "patch"}},
	{[]string{"-d", ""}, sent{method: "POST", contentType: form}},
	{[]string{"-d", "a b\r\n"}, sent{method: "POST", contentType: form, body: "a b\r\n"}},
	{[]string{"-d", "a@b", "-X", "GET"}, sent{method: "GET", contentType: form, body: "a@b"}},
	{[]string{"-d", "a", "--data-binary", "b", "-d", ""}, sent{method: "POST", contentType: form, body: "a&b&"}},
	{[]string{"-d", "@body"}, sent{method: "POST", contentType: form, body: "\uFEFFa b"}},
	{[]string{"--data-binary", "@body"}, sent{method: "POST", contentType: form, body: "\uFEFFa \r\nb\n"}},
	{[]string{"-d", "@-"}, sent{method: "POST", contentType: form, body: "X-A: in"}},
	{[]string{"--data-binary", "@-"}, sent{method: "POST", contentType: form, body: stdin}},
	{[]string{"-d", "a", "-H", "content-type: text/plain"}, sent{method: "POST", contentType: "text/plain", body: "a"}},
	{[]string{"-d", "a", "-H", "Content-Type:"}, sent{method: "POST", body: "a"}},
	{[]string{"-H", "X-A:1, b:c", "-H", "x-a:  2 "}, sent{method: "GET", xa: "<1, b:c><2>"}},
	{[]string{"-H", "X-A;"}, sent{method: "GET", xa: "<>"}},
	{[]string{"-H", "X-A: 1;"}, sent{method: "GET", xa: "<1;>"}},
	{[]string{"-H", "X-A:"}, sent{method: "GET"}},
	{[]string{"-H", "X-A: 1", "-H", "X-A:"}, sent{method: "GET", xa: "<1>"}},
	{[]string{"-H", "@headers"}, sent{method: "GET", xa: "<1><2>"}},
	{[]string{"-H", "@-"}, sent{method: "GET", xa: "<in>"}},
	{[]string{"-H", "Host: api.test:8443"}, sent{method: "GET", host: "api.test:8443"}},
}

func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"body":    "\uFEFFa \r\nb\n",
		"headers": "X-A: 1\r\n\r\nX-A: 2",
		"bad":     "X-A: 1\nBearer s3cret\n",
		"huge":    strings.Repeat("X-A: 1\n", 1<<18),
	} {
		testenv.Check(os.WriteFile(name, []byte(content), 0o600))
	}
}

func request(url string, args []string) (*curl.Request, error) {
	var o curl.Options
	for pair := range slices.Chunk(args, 2) {
		switch flag, value := pair[0], pair[1]; flag {
		case "-X":
			o.Method = value
		case "-H":
			o.Headers = append(o.Headers, value)
		default:
			o.Data = append(o.Data, curl.Data{Value: value, Binary: flag == "--data-binary"})
		}
	}
	return o.Request(url, strings.NewReader(stdin))
}

func TestMeaning(t *testing.T) {
	inFolder(t)
	for _, m := range meanings {
		r, err := request(" https://typed.test/a/../%2f?q#fragment\n", m.args)
		if err != nil {
			t.Errorf("%q: %v", m.args, err)
			continue
		}
		if got := describe(r.Method, strings.TrimPrefix(r.Target.Host, "typed.test"), r.Header, r.Body); got != m.want {
			t.Errorf("%q: got %q, want %q", m.args, got, m.want)
		}
		if r.Address.String() != "https://typed.test/a/../%2f?q" || r.Target.URI != r.Address.URI {
			t.Errorf("%q: address %s, target %s", m.args, r.Address, r.Target)
		}
	}
}

// TestCurlAgrees holds the table itself to the real program.
func TestCurlAgrees(t *testing.T) {
	program := testenv.Program(t, "curl")
	inFolder(t)
	received := make(chan sent, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "127.") {
			r.Host = ""
		}
		received <- describe(r.Method, r.Host, r.Header, testenv.Must(io.ReadAll(r.Body)))
	}))
	defer server.Close()
	for _, m := range meanings {
		cmd := exec.Command(program, append([]string{"-q", "-sSf", "--noproxy", "*", server.URL}, m.args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v: %s", m.args, err, out)
		}
		if got := <-received; got != m.want {
			t.Errorf("%q: curl sent %q, want %q", m.args, got, m.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	inFolder(t)
	const url = "https://api.test/"
	for _, c := range []struct {
		url   string
		args  []string
		kind  error
		cause string
	}{
		{"api.test/?key=s3cret", nil, curl.ErrUsage, "https://"},
		{"https://me:s3cret@api.test/", nil, curl.ErrUsage, "password"},
		{url, []string{"-X", "GET /"}, curl.ErrUsage, "not an HTTP method"},
		{url, []string{"-H", "s3cret"}, curl.ErrUsage, "Name: value"},
		{url, []string{"-H", "X A: s3cret"}, curl.ErrUsage, "Name: value"},
		{url, []string{"-H", "X-A: s3cret\x00"}, curl.ErrUsage, "Name: value"},
		{url, []string{"-H", "@bad"}, curl.ErrUsage, "header 2 of @bad"},
		{url, []string{"-H", "Host: a b"}, curl.ErrUsage, "Host"},
		{url, []string{"-H", "Host: api.test/admin"}, curl.ErrUsage, "Host"},
		{url, []string{"-H", "@-", "-d", "@-"}, curl.ErrUsage, "only once"},
		{url, []string{"-H", "@absent"}, fs.ErrNotExist, "reading headers"},
		{url, []string{"-d", "@absent"}, fs.ErrNotExist, "reading the body"},
		{url, []string{"-H", "@huge"}, textfile.ErrTooLarge, "huge"},
	} {
		_, err := request(c.url, c.args)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s %q: got %v, want %q without the secret", c.url, c.args, err, c.cause)
		}
	}
}
