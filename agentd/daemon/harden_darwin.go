package daemon

import "golang.org/x/sys/unix"

func denyTracing() error { return unix.PtraceDenyAttach() }
