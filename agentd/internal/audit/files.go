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
		share, digits, named := strings.Cut(strings.TrimSuffix(file.Name(), ".log"), ".")
		if !named {
			share, digits = "", share
		}

		number, err := strconv.Atoi(digits)
		if err == nil && filepath.Base(filePath(dir, share, number)) == file.Name() {
			shares[share] = append(shares[share], number)
		}
	}

	return shares, nil
}
