package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/internal/testenv"
)

func TestPromisedCommands(t *testing.T) {
	var today []string
	for name, command := range everyCommand("didwba", commands(&ui{})) {
		today = append(today, strings.TrimSpace(name+" "+command.ArgsUsage))
		for _, flag := range command.Flags {
			about := flag.(cli.DocGenerationFlag)
			kind := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", flag), "*cli."), "Flag"))
			for _, spelling := range flag.Names() {
				today = append(today, fmt.Sprint(name, ": ", dashed(spelling), " ", kind))
			}
			for _, variable := range about.GetEnvVars() {
				today = append(today, fmt.Sprint(name, ": ", dashed(flag.Names()[0]), " from $", variable))
			}
		}
	}
	testenv.Promised(t, "../../api/commands.txt", today)
}
