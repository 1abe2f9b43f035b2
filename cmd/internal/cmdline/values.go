package cmdline

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// FlagText returns a flag's value without stray spaces.
func FlagText(c *cli.Context, name string) string {
	return strings.TrimSpace(c.String(name))
}

// Getenv returns an environment variable without the spaces that an env file may add.
func Getenv(name string) string {
	return strings.TrimSpace(os.Getenv(name))
}

// List returns the values of a [ListFlag]. Spaces separate values as commas do.
func List(c *cli.Context, name string) []string {
	return strings.Fields(strings.Join(c.StringSlice(name), " "))
}

// RepeatedValues returns the values of a flag that was declared with a [Repeated].
func RepeatedValues(c *cli.Context, name string) []string {
	return *c.Generic(name).(*Repeated)
}

// ParseDuration reads a positive duration. Besides Go's units, it takes whole days, such as 30d.
func ParseDuration(text string) (time.Duration, bool) {
	text = strings.ToLower(text)

	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return 0, false
		}

		return duration, true
	}

	days, err := strconv.ParseUint(number, 10, 16)
	if err != nil || days == 0 {
		return 0, false
	}

	return time.Duration(days) * 24 * time.Hour, true //nolint:gosec // 65,535 days fit in a Duration.
}

// Size reads a flag that is a positive number of bytes, KiB or MiB.
func Size(c *cli.Context, name string) (int64, error) {
	text := strings.ToLower(FlagText(c, name))
	unit := int64(1)

	switch {
	case strings.HasSuffix(text, "kib"):
		text = strings.TrimSuffix(text, "kib")
		unit = 1 << 10
	case strings.HasSuffix(text, "mib"):
		text = strings.TrimSuffix(text, "mib")
		unit = 1 << 20
	}

	count, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || count <= 0 {
		return 0, UsageErrorf(c, "--%s is %q: want a size such as 512KiB or 10MiB", name, c.String(name))
	}

	return count * unit, nil
}
