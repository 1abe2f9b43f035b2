package htmlform

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/net/html"

	"github.com/didwba/didwba/client/form/internal/weburl"
	"github.com/didwba/didwba/internal/testenv"
)

func parse(body []byte) (*Page, error) {
	return Parse(testenv.Must(weburl.Parse("https://site.test/a")), http.Header{"Content-Type": {"text/html; charset=utf-8"}}, body)
}

func FuzzPage(f *testing.F) {
	for _, file := range testenv.Must(txtar.ParseFile("../../testdata/forms.txtar")).Files {
		first, page, _ := strings.Cut(string(file.Data), "\n")
		_, input, _ := strings.Cut(first, " ")
		f.Add([]byte(page), []byte(input))
	}
	f.Fuzz(func(t *testing.T, body, input []byte) {
		page, err := parse(body)
		if err != nil {
			return
		}
		values, _ := ReadValues(input)
		again := testenv.Must(parse(body))
		for i, op := range page.Operations {
			if !bytes.Equal(op.Fingerprint(), again.Operations[i].Fingerprint()) {
				t.Error("one page has two fingerprints")
			}
			if entries, err := op.Build(values); err == nil {
				target, body := op.Encode(entries)
				if target.Origin.String() != "https://site.test" || strings.ContainsAny(target.Wire().RequestURI()+body, " \r\n") {
					t.Errorf("would send %q to %q", body, target)
				}
			}
		}
	})
}

// BenchmarkParse gives the ratio to html.Parse, and the time for each element.
// The last size is past the limit.
func BenchmarkParse(b *testing.B) {
	for _, elements := range []int{500, 5_000, 49_900, 500_000} {
		var page bytes.Buffer
		for i := range elements / 20 {
			fmt.Fprintf(&page, `<section><h2>Item %[1]d</h2><p>Some <b>words</b> and <a href="/i/%[1]d">a link</a>.</p><ul><li>one<li>two<li>three</ul>
<form method=post action=/cart/%[1]d><input type=hidden name=csrf value=abc><div><label for=q%[1]d>How many</label><input id=q%[1]d name=q type=number min=1></div>
<select name=size><option>S<option>M<option>L</select><button>Add</button></form><hr></section>`, i)
		}
		b.Run(fmt.Sprint(elements), func(b *testing.B) {
			var ours, bare time.Duration
			for b.Loop() {
				start := time.Now()
				if _, err := parse(page.Bytes()); (err != nil) != (elements > maxElements) {
					b.Fatal(err)
				}
				middle := time.Now()
				testenv.Must(html.Parse(bytes.NewReader(page.Bytes())))
				ours, bare = ours+middle.Sub(start), bare+time.Since(middle)
			}
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			b.ReportMetric(float64(ours)/float64(bare), "×html.Parse")
			b.ReportMetric(float64(ours)/float64(b.N*elements), "ns/element")
		})
	}
}
