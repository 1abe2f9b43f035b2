package daemon

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// fileIDOf returns an ID that a file keeps when it is moved, and that a copy does not get.
func fileIDOf(path string) (string, error) {
	info, err := fileInformation(path)
	if err != nil {
		return "", err
	}

	return fmt.Sprintf("%08x%08x", info.FileIndexHigh, info.FileIndexLow), nil
}

// madeAt returns when a file was made. A copy has the time of the copying.
func madeAt(path string) (time.Time, error) {
	info, err := fileInformation(path)
	if err != nil {
		return time.Time{}, err
	}

	return time.Unix(0, info.CreationTime.Nanoseconds()), nil
}

func fileInformation(path string) (info windows.ByHandleFileInformation, err error) {
	file, err := os.Open(path)
	if err != nil {
		return info, err
	}
	defer file.Close()

	err = windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info)

	return info, err
}
