package buildinfo

import (
	"cmp"
	"regexp"
	"runtime"
	"runtime/debug"
)

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func Current() build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return buildOf(info)
}

func buildOf(info *debug.BuildInfo) build {
	b := build{Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	// 'go install PATH@VERSION' sees no repository, but an untagged version ends in its commit.
	if match := regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})`).FindStringSubmatch(b.Version); match != nil {
		b.Commit = match[1]
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			b.Commit = s.Value
		}
	}
	return b
}

func (b build) String() string {
	if b.Commit == "" {
		return b.Version
	}
	return b.Version + " commit " + b.Commit[:min(12, len(b.Commit))]
}
