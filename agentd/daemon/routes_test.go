package daemon

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// docs/socket.md is the promise to clients in other languages.
func TestManualListsExactlyTheRoutes(t *testing.T) {
	manual := read("../../docs/socket.md")
	d := &Daemon{}

	for heading, table := range map[string]routeTable{
		"The owner's routes": d.ownerRoutes(),
		"A grant's routes":   d.grantRoutes(&grantSocket{}),
	} {
		delete(table, "/") // It refuses every other route.
		documented := routesUnder(manual, heading)

		for _, route := range documented {
			if table[route] == nil {
				t.Errorf("%q lists %s, which the daemon lacks", heading, route)
			}
		}

		for _, route := range slices.Sorted(maps.Keys(table)) {
			if !slices.Contains(documented, route) {
				t.Errorf("%q does not list %s", heading, route)
			}
		}
	}
}

// routesUnder returns the routes in the first column of a section's table, without their queries.
func routesUnder(manual, heading string) []string {
	_, section, _ := strings.Cut(manual, "\n## "+heading)
	section, _, _ = strings.Cut(section, "\n## ")
	inBackticks := regexp.MustCompile("`([^`?]+)[^`]*`")

	var routes []string
	for line := range strings.Lines(section) {
		row, isRow := strings.CutPrefix(line, "|")
		if !isRow {
			continue
		}

		firstCell, _, _ := strings.Cut(row, "|")
		for _, match := range inBackticks.FindAllStringSubmatch(firstCell, -1) {
			routes = append(routes, match[1])
		}
	}

	return routes
}
