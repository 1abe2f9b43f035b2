package calling

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/cmd/internal/terminal"
)

// printResult prints what is left of a result after the text that was streamed, and saves its files.
func (g *group) printResult(c *cli.Context, result *client.Result, streamed string) error {
	text := unprintedText(result, streamed)

	isOnlyAFile := text == "" && streamed == "" && len(result.Files) == 1 && result.Files[0].URL == ""
	if isOnlyAFile && !c.IsSet("save") && !terminal.IsTerminal(os.Stdout) {
		_, err := g.Stdout.Write(result.Files[0].Content)
		return err
	}

	_, printErr := io.WriteString(g.Stdout, text)
	saveErr := g.saveFiles(c, result.Files)

	return errors.Join(printErr, saveErr)
}

// unprintedText returns the rest of a result's text, and then its data. A pending result has
// its id in place of the data.
func unprintedText(result *client.Result, streamed string) string {
	text := strings.TrimPrefix(result.Text, streamed)

	whole := streamed + text
	if whole != "" && !strings.HasSuffix(whole, "\n") {
		text += "\n"
	}

	switch {
	case result.State == client.Pending:
		text += strings.Map(terminal.ReplaceControl, result.ID) + "\n"
	case result.Data != nil:
		text += string(result.Data) + "\n"
	}

	return text
}

// saveFiles writes an answer's files to the folder of --save. Without that flag it only names them.
func (g *group) saveFiles(c *cli.Context, files []client.File) error {
	dir := c.String("save")

	for i, file := range files {
		if file.URL != "" {
			g.Notef("the answer links to a file at %s", file.URL)
			continue
		}

		name := safeFileName(file.Name, i+1)
		if dir == "" {
			if !c.Bool("json") {
				g.Notef("the answer has the file %s, of %d bytes; --save DIR would keep it", name, len(file.Content))
			}
			continue
		}

		path, err := writeNewFile(dir, name, file.Content)
		if err != nil {
			return err
		}
		g.Notef("wrote %s", path)
	}

	return nil
}

// safeFileName lets a site choose no more than a plain, visible name. Any other file is named by its number.
func safeFileName(offered string, number int) string {
	name := filepath.Base(strings.ReplaceAll(offered, `\`, "/"))
	name = strings.Map(terminal.ReplaceControl, name)

	if !filepath.IsLocal(name) || strings.HasPrefix(name, ".") {
		return fmt.Sprintf("file-%d", number)
	}

	return name
}

// writeNewFile writes a file and returns its path. It overwrites nothing: if the name is taken,
// it puts a number in front.
func writeNewFile(dir, name string, content []byte) (string, error) {
	const onlyIfNew = os.O_WRONLY | os.O_CREATE | os.O_EXCL

	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}

	path := filepath.Join(dir, name)
	file, err := os.OpenFile(path, onlyIfNew, 0o600)

	for number := 2; errors.Is(err, os.ErrExist); number++ {
		path = filepath.Join(dir, fmt.Sprintf("%d-%s", number, name))
		file, err = os.OpenFile(path, onlyIfNew, 0o600)
	}
	if err != nil {
		return "", err
	}

	if _, err := file.Write(content); err != nil {
		file.Close()
		return "", err
	}

	return path, file.Close()
}
