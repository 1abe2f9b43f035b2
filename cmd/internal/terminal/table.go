package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

// A Table is a list in columns, for people to read.
type Table struct {
	// Heading has one word for each column.
	Heading string
	// Empty is the message in place of a table with no rows.
	Empty string
	// Indent starts each line.
	Indent string

	rows []string
}

// Add appends a row. A cell may hold a stranger's text: it cannot start a line or a column.
func (t *Table) Add(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = cmp.Or(strings.Map(ReplaceControl, cell), "-")
	}

	t.rows = append(t.rows, t.Indent+strings.Join(shown, "\t"))
}

// Table prints value if the user gave --json, and otherwise the table.
func (u *UI) Table(c *cli.Context, value any, table Table) error {
	if c.Bool("json") {
		return u.JSON(value)
	}

	if table.rows == nil {
		u.Notef("%s", table.Empty)

		return nil
	}

	columns := tabwriter.NewWriter(u.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, table.Indent+strings.ReplaceAll(table.Heading, " ", "\t"))
	fmt.Fprintln(columns, strings.Join(table.rows, "\n"))

	return columns.Flush()
}
