// Package buildinfo says which version of a program is running. Call [Current].
package buildinfo

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
)

// A Build describes a compiled program.
type Build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current returns what the Go toolchain recorded in this program.
func Current() Build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}

	return buildOf(info)
}

func buildOf(info *debug.BuildInfo) Build {
	return Build{
		Version:  cmp.Or(info.Main.Version, "(devel)"),
		Commit:   commitOf(info),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func commitOf(info *debug.BuildInfo) string {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}

	// 'go install PATH@VERSION' sees no repository, but a version with no tag ends in its commit.
	pseudoVersion := regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})`)

	match := pseudoVersion.FindStringSubmatch(info.Main.Version)
	if match == nil {
		return ""
	}

	return match[1]
}

// String returns the version, with the start of the commit if that is known.
func (b Build) String() string {
	if b.Commit == "" {
		return b.Version
	}

	return fmt.Sprintf("%s commit %.12s", b.Version, b.Commit)
}
