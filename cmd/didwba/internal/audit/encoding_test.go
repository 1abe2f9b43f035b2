package audit

import "testing"

func TestPagesInAnotherEncodingAreRead(t *testing.T) {
	site := goodSite()
	want := site.report(t).Score

	site.files["/"] += "<p>caf\xe9"
	site.files[robotsPath] += "# caf\xe9\n"

	if got := site.report(t).Score; got != want {
		t.Errorf("the score is %d, want %d", got, want)
	}
}
