//go:build unix

package daemon

import (
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// fileIDOf returns an ID that a file keeps when it is moved, and that a copy does not get.
// It is the inode number alone, since the device number can change at a reboot.
func fileIDOf(path string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return "", &fs.PathError{Op: "stat", Path: path, Err: err}
	}

	return fmt.Sprint(stat.Ino), nil
}

// madeAt returns when a file that never changes was made, or a later time. No
// program that copies files can set this time.
func madeAt(path string) (time.Time, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return time.Time{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}

	made := time.Unix(stat.Ctim.Unix())
	if made.Nanosecond() == 0 {
		made = made.Add(time.Second) // The file system keeps whole seconds, so the time is rounded up.
	}

	return made, nil
}
