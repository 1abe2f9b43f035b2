package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/didwba/didwba/agentd"
)

// A Reader goes through a log from its oldest event, and on as it grows.
type Reader struct {
	log    *Log
	number int
	offset int64 // the end of the last whole line
}

// NewReader returns a reader at the start.
func (l *Log) NewReader() *Reader { return &Reader{log: l} }

// Read passes on the events since the last call. It skips a torn line, and one
// of a later version.
func (r *Reader) Read(each func(agentd.Event)) error {
	numbers, err := r.log.numbers()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, number := range slices.DeleteFunc(numbers, func(n int) bool { return n < r.number }) {
		if number > r.number {
			r.number, r.offset = number, 0
		}
		if err := r.readFile(each); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *Reader) readFile(each func(agentd.Event)) error {
	file, err := os.Open(r.log.path(r.number))
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // a line with no end may be under way
		} else if err != nil {
			return err
		}
		r.offset += int64(len(text))
		var l line
		if json.Unmarshal(text, &l) == nil && l.Version == version {
			each(l.Event)
		}
	}
}
