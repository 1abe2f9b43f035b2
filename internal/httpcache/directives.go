package httpcache

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// directives holds the arguments of each directive, by its lower-case name. A directive that is
// repeated has several arguments, and one that is written without any has the argument "".
type directives map[string][]string

func parseDirectives(lines []string) directives {
	parsed := directives{}

	for _, line := range lines {
		for _, item := range splitList(line) {
			name, argument, _ := strings.Cut(item, "=")
			name = strings.ToLower(strings.TrimSpace(name))
			if name != "" {
				parsed[name] = append(parsed[name], strings.Trim(argument, "\" \t"))
			}
		}
	}

	return parsed
}

// splitList cuts a header line at the commas that are outside quotes.
func splitList(line string) []string {
	var items []string
	start := 0
	quoted := false

	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '"':
			quoted = !quoted
		case line[i] == '\\' && quoted:
			i++
		case line[i] == ',' && !quoted:
			items = append(items, line[start:i])
			start = i + 1
		}
	}

	// A quote that never closes must not hide a no-store behind it.
	if quoted {
		return append(items, strings.Split(line[start:], ",")...)
	}

	return append(items, line[start:])
}

func (d directives) has(name string) bool {
	return len(d[name]) > 0
}

// forbidsReuse reports whether a cache must ask the host before each use. A no-cache that lists
// header fields concerns only those fields.
func (d directives) forbidsReuse() bool {
	return d.has("no-store") || slices.Contains(d["no-cache"], "")
}

// seconds returns the arguments of a directive as times.
func (d directives) seconds(name string) []time.Duration {
	var times []time.Duration
	for _, argument := range d[name] {
		times = append(times, parseSeconds(argument))
	}

	return times
}

// longest returns the longest time for which the directives let a cache answer without waiting for the host.
func (d directives) longest() (longest time.Duration, stated bool) {
	if d.forbidsReuse() {
		return 0, true
	}

	lifetimes := slices.Concat(d.seconds("max-age"), d.seconds("s-maxage"))
	if len(lifetimes) == 0 {
		return 0, false
	}

	var whileRevalidating time.Duration
	for _, extra := range d.seconds("stale-while-revalidate") {
		whileRevalidating = max(whileRevalidating, extra)
	}

	return slices.Max(lifetimes) + whileRevalidating, true
}

// parseSeconds reads nonsense as zero and overflow as the largest value, as RFC 9111 asks.
func parseSeconds(text string) time.Duration {
	seconds, _ := strconv.ParseUint(text, 10, 31)

	return time.Duration(seconds) * time.Second //nolint:gosec // 31 bits
}

func startsWithDigit(text string) bool {
	return text != "" && '0' <= text[0] && text[0] <= '9'
}
