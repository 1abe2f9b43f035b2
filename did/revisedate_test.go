package did_test

import (
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestEachVersionIsDatedAfterTheLast(t *testing.T) {
	ahead := time.Now().Add(time.Hour) // as by a clock that has since stepped back

	for _, profile := range []did.Profile{did.E1, did.K1, did.Plain, did.Web} {
		made := testenv.Must(did.Create(did.Template{Location: "example.com/al", Profile: profile}))
		doc := made.Document

		for _, revision := range []did.Revision{{}, {}, {After: ahead}, {}, {Deactivate: true}, {Deactivate: true}} {
			before, _ := doc.Version()
			doc = testenv.Must(doc.Revise(revision, made.Binding))

			after, _ := doc.Version()
			if !after.Created.After(before.Created) || !after.Created.After(revision.After) {
				t.Errorf("%s: %s follows %s", profile, after.Created, before.Created)
			}
		}
	}
}
