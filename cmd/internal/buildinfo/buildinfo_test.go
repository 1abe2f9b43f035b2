package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestBuildNamesItsCommit(t *testing.T) {
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}}
	for want, info := range map[string]debug.BuildInfo{
		"(devel)":                    {},
		"v1.0.0":                     {Main: debug.Module{Version: "v1.0.0"}},
		"v1.0.0 commit 0123456789ab": {Main: debug.Module{Version: "v1.0.0"}, Settings: checkout},
		"v0.0.0-20260102030405-abcdef123456 commit abcdef123456":   {Main: debug.Module{Version: "v0.0.0-20260102030405-abcdef123456"}},
		"v1.0.1-0.20260102030405-abcdef123456 commit abcdef123456": {Main: debug.Module{Version: "v1.0.1-0.20260102030405-abcdef123456"}},
	} {
		if got := buildOf(&info).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
