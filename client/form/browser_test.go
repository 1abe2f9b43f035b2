package form_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/didwba/didwba/client/form"
	"github.com/didwba/didwba/internal/testenv"
)

// The answers are recorded by internal/record.
func TestSendsWhatChromiumSends(t *testing.T) {
	recorded := testenv.ReadJSON[struct{ Sent map[string]sent }]("testdata/chromium.json").Sent
	for _, file := range testenv.Must(txtar.ParseFile("testdata/forms.txtar")).Files {
		first, page, _ := strings.Cut(string(file.Data), "\n")
		operation, input, _ := strings.Cut(first, " ")
		page = "<!doctype html>" + page
		for saved, page := range map[string]string{"clean": page, "windows": "\ufeff" + strings.ReplaceAll(page, "\n", "\r\n")} {
			t.Run(file.Name+"/"+saved, func(t *testing.T) {
				s := newSite(t, page)
				s.Bridge = testenv.Must(form.New(form.Config{HTTP: s.config.HTTP}))
				s.send(t, form.Submission{URL: s.url, OperationID: operation, Input: []byte(input)})
				if want := []sent{recorded[file.Name]}; !slices.Equal(s.received(), want) {
					t.Errorf("sent %q\nwant %q", s.received(), want)
				}
			})
		}
	}
}

func TestRefusedForms(t *testing.T) {
	in := func(controls string) string { return "<form method=post>" + controls + "<button>Go</button></form>" }
	with := func(attributes string) string { return "<form " + attributes + "><button>Go</button></form>" }
	for _, c := range []struct {
		page, policy string
		code         form.Code
		detail       string
	}{
		{"<p>nothing", "", form.CodeNotFound, "no form"},
		{with("action=https://other.test/SECRET"), "", form.CodeUnsupported, "another origin"},
		{"<base href=//other.test/>" + with("action=x"), "", form.CodeUnsupported, "another origin"},
		{with("action=javascript:go()"), "", form.CodeScriptDependent, "script"},
		{with("onsubmit=go()"), "", form.CodeScriptDependent, "onsubmit"},
		{with("method=post enctype=multipart/form-data"), "", form.CodeUnsupported, "multipart"},
		{with("method=post enctype=TEXT/PLAIN"), "", form.CodeUnsupported, "text/plain"},
		{with("method=dialog"), "", form.CodeUnsupported, "dialog"},
		{with("accept-charset=latin1"), "", form.CodeUnsupported, "UTF-8"},
		{in("<input type=file name=f>"), "", form.CodeUnsupported, "file"},
		{in("<input type=date name=d>"), "", form.CodeUnsupported, "date"},
		{in("<input name=p pattern=SECRET>"), "", form.CodeUnsupported, "pattern"},
		{in("<textarea name=t wrap=hard></textarea>"), "", form.CodeUnsupported, "hard-wrapped"},
		{in("<object name=o></object>"), "", form.CodeUnsupported, "plug-in"},
		{in("<my-input name=m></my-input>"), "", form.CodeUnsupported, "custom element"},
		{"<form><input type=image name=i></form>", "", form.CodeUnsupported, "image"},
		{"<form><input name=a><button disabled>Go</button></form>", "", form.CodeUnsupported, "disabled"},
		{"<form><input name=a><input name=b></form>", "", form.CodeAmbiguous, "several"},
		{in(""), "form-action 'none'", form.CodeUnsupported, "forbids"},
		{in(""), "form-action 'self', form-action other.test", form.CodeUnsupported, "forbids"},
		{`<meta http-equiv=content-security-policy content="form-action https:">` + in(""), "", form.CodeUnsupported, "forbids"},
		{in(""), "sandbox allow-forms", form.CodeUnsupported, "sandbox"},
		{in("<div class=g-recaptcha data-sitekey=SECRET></div>"), "", form.CodeCaptcha, "CAPTCHA"},
		{in("<iframe src=https://hcaptcha.test/x></iframe>"), "", form.CodeCaptcha, "CAPTCHA"},
		{in("<input name=u autocomplete='username webauthn'>"), "", form.CodePasskey, "passkey"},
		{in("<input type=hidden name=client_id value=SECRET><input type=hidden name=response_type value=code>"), "", form.CodeOAuth, "OAuth"},
	} {
		t.Run(c.detail, func(t *testing.T) {
			s := newSite(t, c.page)
			s.header.Set("Content-Security-Policy", c.policy)
			contract := testenv.Must(s.Inspect(t.Context(), s.url))
			wantNoSecret(t, contract)
			if contract.Rail != "unsupported" {
				t.Fatalf("the rail is %s", contract.Rail)
			}
			wantProblem(t, contract.Refusals[0], c.code, c.detail)
			_, err := s.Prepare(t.Context(), s.submission("{}"))
			wantProblem(t, err, c.code, "")
		})
	}
}

func TestWordingAndScriptsDoNotBlock(t *testing.T) {
	s := newSite(t, `<script src=/recaptcha.js></script><form method=post>Use a passkey or a magic link
		<input name=u autocomplete=webauthn><input type=password name=p><input name=c autocomplete=one-time-code><button>Go</button></form>`)
	s.header.Set("Content-Security-Policy", "form-action 'self'; sandbox allow-forms allow-same-origin")
	contract := testenv.Must(s.Inspect(t.Context(), s.url))
	if op := contract.Operations[0]; !op.Executable || !op.Fields[2].Secret || contract.Assurance.InputCompleteness != "heuristic" {
		t.Errorf("got %+v", contract)
	}
}

func TestInputIsChecked(t *testing.T) {
	for _, c := range []struct{ controls, input, detail string }{
		{"", `{"a":SECRET}`, "not JSON"},
		{"", `["SECRET"]`, "one JSON object"},
		{"", `{"SECRET":1}`, "no field of the form"},
		{"<input name=a value=default>", `{}`, `lacks "a"`},
		{"<input name=a>", `{"a":"1","a":"SECRET"}`, "repeats"},
		{"<input type=hidden name=a>", `{"a":"SECRET"}`, "cannot set"},
		{"<input name=a required>", `{"a":""}`, "required"},
		{"<input name=a maxlength=3>", `{"a":"SECRET"}`, "at most 3"},
		{"<input name=a minlength=9>", `{"a":"SECRET"}`, "at least 9"},
		{"<input name=a>", `{"a":"SECRET\n"}`, "one line"},
		{"<input name=a type=email>", `{"a":"SECRET"}`, "e-mail"},
		{"<input name=a type=url>", `{"a":"SECRET"}`, "URL"},
		{"<input name=a type=number min=1 step=2>", `{"a":4}`, "steps of 2"},
		{"<input name=a type=number max=3>", `{"a":4}`, "at most 3"},
		{"<input name=a type=checkbox>", `{"a":"SECRET"}`, "true or false"},
		{"<select name=a><option disabled>SECRET<option>b</select>", `{"a":"SECRET"}`, "no such option"},
		{"<select name=a required><option value=''>Pick<option>b</select>", `{"a":""}`, "required"},
	} {
		s := newSite(t, "<form method=post>"+c.controls+"<button>Go</button></form>")
		_, err := s.Prepare(t.Context(), s.submission(c.input))
		wantProblem(t, err, form.CodeBadInput, c.detail)
	}
}

func TestNetworkRule(t *testing.T) {
	s := newSite(t, "")
	for location, code := range map[string]form.Code{
		"http://localhost:1/SECRET":                  form.CodeRedirect,
		"/SECRET/{n}":                                form.CodeRedirect,
		"http://localhost:1/authorize?client_id=abc": form.CodeOAuth,
	} {
		s.change(func() { s.header.Set("Location", location) })
		_, err := s.Inspect(t.Context(), s.url)
		wantProblem(t, err, code, "")
	}
	for url, code := range map[string]form.Code{
		"http://site.test/SECRET":     form.CodeTLSRequired,
		"https://a:SECRET@site.test/": form.CodeBadInput,
		"file:///SECRET":              form.CodeBadInput,
	} {
		_, err := s.Inspect(t.Context(), url)
		wantProblem(t, err, code, "")
	}
}

func TestLimits(t *testing.T) {
	for detail, page := range map[string]string{
		"8 MiB":          strings.Repeat(" ", 8<<20+1),
		"50000 elements": strings.Repeat("<br>", 50_001),
		"deeper":         strings.Repeat("<div>", 513),
		"too many op":    "<form>" + strings.Repeat("<input name=a><input type=submit>", 5000),
	} {
		s := newSite(t, page)
		_, err := s.Inspect(t.Context(), s.url)
		wantProblem(t, err, form.CodeTooLarge, detail)
	}
}
