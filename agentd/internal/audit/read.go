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

// batchSize is how many lines are read from a share at a time. The share's file is closed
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
	dir    string
	share  string
	number int           // the file that is being read
	offset int64         // the end of the last whole line that was read from that file
	later  []int         // the files that follow
	batch  []storedEvent // read from the file, and not yet passed on
}

// A mergeQueue holds the cursors that have events left, in the order of their next events.
type mergeQueue []*cursor

// NewReader returns a reader at the start.
func (l *Log) NewReader() *Reader {
	return &Reader{log: l, cursors: map[string]*cursor{}}
}

// Read passes on the events since the last call, oldest first. It skips a line
// that a crash cut short, and a line of a later version.
func (r *Reader) Read(each func(agentd.Event)) error {
	appended := r.log.appended.Load()
	if len(r.cursors) > 0 && appended == r.appended {
		return nil
	}
	r.appended = appended

	if err := r.findFiles(); err != nil {
		return err
	}

	var queue mergeQueue
	for _, shareCursor := range r.cursors {
		if err := queue.add(shareCursor); err != nil {
			return err
		}
	}

	for len(queue) > 0 {
		first := queue[0]
		queue = slices.Delete(queue, 0, 1)

		each(first.batch[0].Event)
		first.batch = first.batch[1:]

		if err := queue.add(first); err != nil {
			return err
		}
	}

	return nil
}

// add puts a cursor in its place in the queue, unless its share has no more events.
func (q *mergeQueue) add(next *cursor) error {
	if err := next.fill(); err != nil {
		return err
	}

	if len(next.batch) > 0 {
		at, _ := slices.BinarySearchFunc(*q, next, compareNextEvents)
		*q = slices.Insert(*q, at, next)
	}

	return nil
}

func compareNextEvents(a, b *cursor) int {
	return cmp.Or(
		a.batch[0].Time.Compare(b.batch[0].Time),
		cmp.Compare(a.batch[0].Serial, b.batch[0].Serial),
	)
}

// findFiles gives each share a cursor, which knows the files ahead of it.
func (r *Reader) findFiles() error {
	shares, err := listFiles(r.log.dir)
	if err != nil {
		return err
	}

	maps.DeleteFunc(r.cursors, func(share string, _ *cursor) bool { return shares[share] == nil })

	for share, numbers := range shares {
		shareCursor := r.cursors[share]
		if shareCursor == nil {
			shareCursor = &cursor{dir: r.log.dir, share: share}
			r.cursors[share] = shareCursor
		}

		shareCursor.later = slices.DeleteFunc(numbers, func(number int) bool { return number <= shareCursor.number })
	}

	return nil
}

// fill reads the next batch if the last one is used up. It leaves the batch empty only at the share's end.
func (c *cursor) fill() error {
	for len(c.batch) == 0 {
		c.batch = nil // This frees the events that have been passed on.

		// The file may have been deleted to make room.
		err := c.readBatch()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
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
			return nil // A line with no end may still be being written.
		}
		if err != nil {
			return err
		}
		c.offset += int64(len(text))

		var next storedEvent
		err = json.Unmarshal(text, &next)
		if err == nil && next.Version == version {
			c.batch = append(c.batch, next)
		}
	}

	return nil
}
