package audit

import (
	"slices"
	"testing"
)

func TestPagesInAnotherEncodingAreRead(t *testing.T) {
	site := goodSite()
	site.files["/"] += "<p>caf\xe9"
	site.files[robotsPath] += "# caf\xe9\n"

	for _, signal := range site.report(t).Signals {
		readsPages := slices.Contains([]string{"home.links", "robots.present", "robots.agents"}, signal.ID)
		if readsPages && signal.Status != Pass {
			t.Errorf("%s is %s: %s", signal.ID, signal.Status, signal.Evidence)
		}
	}
}
