package testenv

import (
	"net"
	"strconv"
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort() string {
	listener := Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
