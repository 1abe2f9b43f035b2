package audit

import (
	"net/http"
	"strings"
	"testing"
)

func TestRedirectsAreFollowedAsFarAsAClientWould(t *testing.T) {
	for name, c := range map[string]struct {
		hops int
		want Status
	}{
		"a long way": {hops: 7, want: Pass},
		"too long":   {hops: 50, want: Fail},
	} {
		t.Run(name, func(t *testing.T) {
			site := goodSite()
			site.files[cardPath+strings.Repeat("x", c.hops)] = site.files[cardPath]
			site.remove(cardPath)

			refuse := site.other
			site.other = func(w http.ResponseWriter, r *http.Request) {
				if strings.HasPrefix(r.URL.Path, cardPath) {
					http.Redirect(w, r, r.URL.Path+"x", http.StatusFound)
					return
				}

				refuse(w, r)
			}

			for _, signal := range site.report(t).Signals {
				if signal.ID == "a2a.present" && signal.Status != c.want {
					t.Errorf("it is %s, want %s: %s", signal.Status, c.want, signal.Evidence)
				}
			}
		})
	}
}
