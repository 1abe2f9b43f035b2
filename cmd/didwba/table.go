package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

// A table is a list for people. No cell can start a line or a column.
type table struct {
	heading string // one word a column
	empty   string // said in place of a table with no rows
	indent  string
	rows    []string
}

func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.Map(inert, cell), "-")
	}
	t.rows = append(t.rows, t.indent+strings.Join(cells, "\t"))
}

// table prints value with --json, and otherwise t.
func (u *ui) table(c *cli.Context, value any, t table) error {
	if c.Bool("json") {
		return u.json(value)
	}
	if t.rows == nil {
		u.notef("%s", t.empty)
		return nil
	}
	w := tabwriter.NewWriter(u.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\n%s\n", t.indent+strings.ReplaceAll(t.heading, " ", "\t"), strings.Join(t.rows, "\n"))
	return w.Flush()
}
