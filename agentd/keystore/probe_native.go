//go:build darwin || windows

package keystore

import "context"

// probeKeyring has nothing to ask where the keyring is part of the system.
func probeKeyring(context.Context) (locked bool, err error) { return false, nil }
