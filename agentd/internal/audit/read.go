package audit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/didwba/didwba/agentd"
)

// batchSize is the lines that are read from a share at a time. Its file is closed
// in between, since there can be more shares than descriptors.
const batchSize = 32

// A Reader goes through a log from its oldest event, and on as it grows.
type Reader struct {
	log      *Log
	cursors  map[string]*cursor // by share
	appended uint64             // the log's count at the last read
}

// A cursor is a reader's place in one share.
type cursor struct {
	dir, share string
	number     int   // the file that it is in
	offset     int64 // the end of the last whole line there
	later      []int // the files that follow
	batch      []line
}

// NewReader returns a reader at the start.
func (l *Log) NewReader() *Reader {
	return &Reader{log: l, cursors: map[string]*cursor{}}
}

// Read passes on the events since the last call, oldest first. It skips a torn
// line, and one of a later version.
func (r *Reader) Read(each func(agentd.Event)) error {
	appended := r.log.appended.Load()
	if len(r.cursors) > 0 && appended == r.appended {
		return nil
	}
	r.appended = appended

	if err := r.findFiles(); err != nil {
		return err
	}

	// The queue has the cursors with lines left, in the order of their next lines.
	var queue []*cursor
	enqueue := func(c *cursor) error {
		err := c.fill()
		if len(c.batch) > 0 {
			at, _ := slices.BinarySearchFunc(queue, c, byNextLine)
			queue = slices.Insert(queue, at, c)
		}
		return err
	}

	for _, c := range r.cursors {
		if err := enqueue(c); err != nil {
			return err
		}
	}

	for len(queue) > 0 {
		first := queue[0]
		queue = slices.Delete(queue, 0, 1)

		each(first.batch[0].Event)
		first.batch = first.batch[1:]

		if err := enqueue(first); err != nil {
			return err
		}
	}

	return nil
}

func byNextLine(a, b *cursor) int {
	return cmp.Or(a.batch[0].Time.Compare(b.batch[0].Time), cmp.Compare(a.batch[0].Serial, b.batch[0].Serial))
}

// findFiles gives each share a cursor, which knows the files ahead of it.
func (r *Reader) findFiles() error {
	shares, err := listFiles(r.log.dir)
	if err != nil {
		return err
	}

	maps.DeleteFunc(r.cursors, func(share string, _ *cursor) bool { return shares[share] == nil })

	for share, numbers := range shares {
		c := r.cursors[share]
		if c == nil {
			c = &cursor{dir: r.log.dir, share: share}
			r.cursors[share] = c
		}

		c.later = slices.DeleteFunc(numbers, func(number int) bool { return number <= c.number })
	}

	return nil
}

// fill leaves the batch empty only at the share's end.
func (c *cursor) fill() error {
	for len(c.batch) == 0 {
		c.batch = nil
		if err := c.readBatch(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(c.batch) > 0 || len(c.later) == 0 {
			break
		}

		c.number = c.later[0]
		c.later = c.later[1:]
		c.offset = 0
	}

	return nil
}

func (c *cursor) readBatch() error {
	file, err := os.Open(filePath(c.dir, c.share, c.number))
	if err != nil {
		return err
	}
	defer file.Close()

	if _, err := file.Seek(c.offset, io.SeekStart); err != nil {
		return err
	}

	lines := bufio.NewReader(file)
	for len(c.batch) < batchSize {
		text, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // a line with no end may be under way
		} else if err != nil {
			return err
		}
		c.offset += int64(len(text))

		var next line
		if json.Unmarshal(text, &next) == nil && next.Version == version {
			c.batch = append(c.batch, next)
		}
	}

	return nil
}
