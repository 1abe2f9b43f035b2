package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The rows fail on any wrong answer. Their timings are not judged here.
func TestQuickRowsPrintTheirRatios(t *testing.T) {
	quick := []string{"verify", "token", "refuse", "cold", "sign", "scale-body"}
	var out strings.Builder
	if err := run(t.Context(), &out, options{rounds: 1, rows: regexp.MustCompile("^(" + strings.Join(quick, "|") + ")$")}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, cells := range regexp.MustCompile(`(?m)^\| (\S+) \|.*\d\.\d.*\| (yes|\*\*no\*\*) \|`).FindAllStringSubmatch(out.String(), -1) {
		got = append(got, cells[1])
	}
	if !slices.Equal(got, quick) {
		t.Errorf("got the rows %q:\n%s", got, &out)
	}
}

func TestUnknownRowListsTheNames(t *testing.T) {
	err := run(t.Context(), t.Output(), options{rounds: 1, rows: regexp.MustCompile("none")})
	if err == nil || !strings.Contains(err.Error(), "gateway-redis") {
		t.Errorf("got %v", err)
	}
}

func TestRatioIsOfPairedRounds(t *testing.T) {
	if got := (series{2, 20, 900}).ratioTo(series{1, 10, 3}); got != 2 {
		t.Errorf("got %g", got)
	}
}
