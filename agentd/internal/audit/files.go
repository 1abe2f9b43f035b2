package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// filePath is DIR/SHARE.NNNNNNNN.log, or DIR/NNNNNNNN.log for the share with no name.
func filePath(dir, share string, number int) string {
	if share != "" {
		share += "."
	}

	return filepath.Join(dir, fmt.Sprintf("%s%08d.log", share, number))
}

// listFiles returns the numbers of each share's files, oldest first.
func listFiles(dir string) (map[string][]int, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	shares := map[string][]int{}
	for _, file := range files {
		if share, number, ok := parseFileName(file.Name()); ok {
			shares[share] = append(shares[share], number)
		}
	}

	return shares, nil
}

// parseFileName undoes [filePath]. It accepts only a name that filePath could have made.
func parseFileName(name string) (share string, number int, ok bool) {
	share, digits, hasShare := strings.Cut(strings.TrimSuffix(name, ".log"), ".")
	if !hasShare {
		digits = share
		share = ""
	}

	number, err := strconv.Atoi(digits)
	if err != nil || filePath("", share, number) != name {
		return "", 0, false
	}

	return share, number, true
}
