package cmdline

import (
	"github.com/urfave/cli/v2"
)

// SwitchFlag declares a flag that takes no value.
func SwitchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// ListFlag declares a flag that may be repeated, and whose values are split at commas.
// Read it with [List].
func ListFlag(name, usage string, env ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, EnvVars: env}
}

// JSONFlag declares --json.
func JSONFlag() cli.Flag {
	return SwitchFlag("json", "print the result as JSON")
}

// YesFlag declares --yes, which gives consent in advance.
func YesFlag() cli.Flag {
	return SwitchFlag("yes", "do not ask")
}

// IdentityFlag declares --identity.
func IdentityFlag() cli.Flag {
	return &cli.StringFlag{
		Name:    "identity",
		Usage:   "use the identity with this `NAME` or DID",
		EnvVars: []string{"DIDWBA_IDENTITY"},
	}
}

// NameFlag declares --name, the local name of a new identity.
func NameFlag() cli.Flag {
	return &cli.StringFlag{Name: "name", Usage: "call it `NAME` here", DefaultText: "its last path segment"}
}

// PassphraseFlag declares --passphrase-file. The help says whose passphrase the file holds.
func PassphraseFlag(whose string) cli.Flag {
	return &cli.StringFlag{
		Name:        "passphrase-file",
		Usage:       "read " + whose + " passphrase from `FILE`",
		DefaultText: "DIDWBA_PASSPHRASE_FILE",
	}
}

// Grouped puts flags under one heading of the help.
func Grouped(heading string, flags ...cli.Flag) []cli.Flag {
	for _, declared := range flags {
		switch declared := declared.(type) {
		case *cli.StringFlag:
			declared.Category = heading
		case *cli.StringSliceFlag:
			declared.Category = heading
		case *cli.BoolFlag:
			declared.Category = heading
		case *cli.DurationFlag:
			declared.Category = heading
		}
	}

	return flags
}

// CheckCompanions refuses a flag that would do nothing without another. In each pair, the
// first flag needs the second.
func CheckCompanions(c *cli.Context, pairs ...[2]string) error {
	for _, pair := range pairs {
		dependent := pair[0]
		required := pair[1]

		if c.IsSet(dependent) && !c.IsSet(required) {
			return UsageErrorf(c, "--%s needs --%s", dependent, required)
		}
	}

	return nil
}

// Repeated is the value of a [cli.GenericFlag] that may be repeated, and whose values may
// hold commas. Read it with [RepeatedValues].
type Repeated []string

// Set adds one use of the flag.
func (r *Repeated) Set(value string) error {
	*r = append(*r, value)

	return nil
}

// String is empty, so that the help shows no default.
func (*Repeated) String() string { return "" }

// A Collector is the value of a [cli.GenericFlag] with curl's meaning. It is called with
// each use of the flag, in order, and the value is neither checked nor trimmed.
type Collector func(value string)

// Set passes on one use of the flag.
func (collect Collector) Set(value string) error {
	collect(value)

	return nil
}

// String is empty, so that the help shows no default.
func (Collector) String() string { return "" }
