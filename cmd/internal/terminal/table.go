package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

// A Table is a list for people. No cell can start a line or a column.
type Table struct {
	Heading string // one word a column
	Empty   string // said in place of a table with no rows
	Indent  string
	rows    []string
}

func (t *Table) Add(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(strings.Map(Inert, cell), "-")
	}
	t.rows = append(t.rows, t.Indent+strings.Join(cells, "\t"))
}

// Table prints value with --json, and otherwise t.
func (u *UI) Table(c *cli.Context, value any, t Table) error {
	if c.Bool("json") {
		return u.JSON(value)
	}
	if t.rows == nil {
		u.Notef("%s", t.Empty)
		return nil
	}
	w := tabwriter.NewWriter(u.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\n%s\n", t.Indent+strings.ReplaceAll(t.Heading, " ", "\t"), strings.Join(t.rows, "\n"))
	return w.Flush()
}
