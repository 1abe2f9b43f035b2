//go:build !linux && !darwin

package daemon

// Harden does nothing on this system.
func Harden() error { return nil }
