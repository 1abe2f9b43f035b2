//go:build !darwin && !windows

package keystore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"
)

const probeDeadline = 5 * time.Second

// probeKeyring finds out what go-keyring would not say. Left alone it starts a
// bus that nobody stops, and gives one error for a locked keyring and for none.
func probeKeyring(ctx context.Context) (locked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeDeadline)
	defer cancel()
	defer func() {
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("no answer within %s", probeDeadline)
		}
	}()
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return false, fmt.Errorf("there is no D-Bus session, as is usual over SSH and in containers (%w)", err)
	}
	defer bus.Close()
	if err = bus.Auth(nil); err == nil {
		err = bus.Hello()
	}
	if err != nil {
		return false, fmt.Errorf("joining the D-Bus session: %w", err)
	}
	// go-keyring uses the first of these that exists.
	for _, collection := range []dbus.ObjectPath{"/org/freedesktop/secrets/collection/login", "/org/freedesktop/secrets/aliases/default"} {
		err = bus.Object("org.freedesktop.secrets", collection).
			CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, "org.freedesktop.Secret.Collection", "Locked").Store(&locked)
		if err == nil {
			return locked, nil
		}
	}
	if e, ok := errors.AsType[dbus.Error](err); ok && e.Name == "org.freedesktop.DBus.Error.ServiceUnknown" {
		return false, fmt.Errorf("no Secret Service, such as gnome-keyring, is installed (%w)", err)
	}
	return false, fmt.Errorf("the Secret Service has no default keyring (%w)", err)
}
