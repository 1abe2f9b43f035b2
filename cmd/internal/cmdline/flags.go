package cmdline

import (
	"crypto/x509"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/resolver"
)

func JsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON", DisableDefaultText: true}
}

func SwitchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func IdentityFlag() cli.Flag {
	return &cli.StringFlag{Name: "identity", Usage: "use the identity with this `NAME` or DID", EnvVars: []string{"DIDWBA_IDENTITY"}}
}

func NameFlag() cli.Flag {
	return &cli.StringFlag{Name: "name", Usage: "call it `NAME` here", DefaultText: "its last path segment"}
}

// FlagText returns a flag's value without stray spaces.
func FlagText(c *cli.Context, name string) string { return strings.TrimSpace(c.String(name)) }

// ListFlag may be repeated, and splits at commas. Read it with [List].
func ListFlag(name, usage string, env ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, EnvVars: env}
}

func List(c *cli.Context, name string) []string {
	return strings.Fields(strings.Join(c.StringSlice(name), " "))
}

// Repeated is the value of a flag that takes each use whole, commas too.
type Repeated []string

func (r *Repeated) Set(value string) error { *r = append(*r, value); return nil }
func (*Repeated) String() string           { return "" }

func RepeatedValues(c *cli.Context, name string) []string { return *c.Generic(name).(*Repeated) }

// ParseSpan reads a positive duration, which may be in days.
func ParseSpan(text string) (time.Duration, bool) {
	text = strings.ToLower(text)
	span, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		span = time.Duration(n) * 24 * time.Hour //nolint:gosec // 16 bits
	}
	return span, err == nil && span > 0
}

func YesFlag() cli.Flag { return SwitchFlag("yes", "do not ask") }

func PassphraseFlag(whose string) cli.Flag {
	return &cli.StringFlag{Name: "passphrase-file", Usage: "read " + whose + " passphrase from `FILE`", DefaultText: "DIDWBA_PASSPHRASE_FILE"}
}

func CaFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "ca-file", Usage: "also trust the PEM certificates in `FILE`", EnvVars: []string{"DIDWBA_CA_FILE"}}
}

func NetworkFlags() []cli.Flag {
	return []cli.Flag{
		CaFileFlag(),
		ListFlag("allow-private", "let `HOST`, though named by someone else, have a non-public address", "DIDWBA_ALLOW_PRIVATE"),
	}
}

// Network reads [NetworkFlags].
func Network(c *cli.Context) (guard.Config, error) {
	config := guard.Config{AllowPrivate: List(c, "allow-private")}

	for _, host := range config.AllowPrivate {
		if strings.Contains(host, "*") {
			return config, UsageErrorf(c, "--allow-private is %q: it takes no wildcard, so name each host", host)
		}

		if strings.Contains(host, "/") {
			return config, UsageErrorf(c, "--allow-private wants a host's name or address, not a URL or a range")
		}
	}

	path := FlagText(c, "ca-file")
	if path == "" {
		return config, nil
	}
	text, err := textfile.ReadPEM(path)
	if err != nil {
		return config, fmt.Errorf("reading the CA file: %w", err)
	}
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		return config, fmt.Errorf("reading the system's certificates: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM(text) {
		return config, terminal.WithHint(fmt.Errorf("%s holds no PEM certificate", path), "want text with a BEGIN CERTIFICATE line; convert a binary file with 'openssl x509 -inform der -in FILE'")
	}
	return config, nil
}

func NewResolver(config guard.Config) *resolver.Resolver {
	return resolver.New(ResolverConfig(config))
}

func ResolverConfig(config guard.Config) resolver.Config {
	return resolver.Config{RootCAs: config.RootCAs, AllowPrivate: config.AllowPrivate, LookupIP: config.LookupIP}
}

// Setting returns an environment variable without the spaces that an env file may add.
func Setting(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// CheckCompanions refuses a flag that would do nothing without another.
func CheckCompanions(c *cli.Context, pairs ...[2]string) error {
	for _, pair := range pairs {
		if c.IsSet(pair[0]) && !c.IsSet(pair[1]) {
			return UsageErrorf(c, "--%s needs --%s", pair[0], pair[1])
		}
	}
	return nil
}

// Size reads a number of bytes, KiB or MiB.
func Size(c *cli.Context, name string) (int64, error) {
	text, shift := strings.ToLower(FlagText(c, name)), 0
	if number, ok := strings.CutSuffix(text, "kib"); ok {
		text, shift = number, 10
	} else if number, ok := strings.CutSuffix(text, "mib"); ok {
		text, shift = number, 20
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || n <= 0 {
		return 0, UsageErrorf(c, "--%s is %q: want a size such as 512KiB or 10MiB", name, c.String(name))
	}
	return n << shift, nil
}

// Grouped puts flags under one heading of the help.
func Grouped(heading string, flags ...cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch f := flag.(type) {
		case *cli.StringFlag:
			f.Category = heading
		case *cli.StringSliceFlag:
			f.Category = heading
		case *cli.BoolFlag:
			f.Category = heading
		case *cli.DurationFlag:
			f.Category = heading
		}
	}
	return flags
}

// A Collector takes each use of a flag whole and in order.
type Collector func(string)

func (f Collector) Set(value string) error { f(value); return nil }
func (Collector) String() string           { return "" }
