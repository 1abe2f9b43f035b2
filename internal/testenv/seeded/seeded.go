// Package seeded makes the property tests of any package that imports it the same on
// every run. -rapid.seed on the command line still overrides it.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // for its flags

	"github.com/didwba/didwba/internal/testenv"
)

func init() {
	testenv.Check(flag.Set("rapid.seed", "1"))
	testenv.Check(flag.Set("rapid.nofailfile", "true"))
}
