//go:build !darwin && !windows

package keystore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godbus/dbus/v5"
)

const probeTimeout = 5 * time.Second

// probeKeyring checks that there is a keyring, and reports whether it is locked. go-keyring
// gives one error for both, and where there is no bus it starts one that nobody stops.
func probeKeyring(ctx context.Context) (locked bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	locked, err = askSecretService(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return false, fmt.Errorf("no answer within %s", probeTimeout)
	}

	return locked, err
}

func askSecretService(ctx context.Context) (locked bool, err error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return false, fmt.Errorf("there is no D-Bus session, as is usual over SSH and in containers (%w)", err)
	}
	defer bus.Close()

	if err := bus.Auth(nil); err != nil {
		return false, fmt.Errorf("joining the D-Bus session: %w", err)
	}
	if err := bus.Hello(); err != nil {
		return false, fmt.Errorf("joining the D-Bus session: %w", err)
	}

	// go-keyring uses the first of these collections that exists.
	for _, path := range []dbus.ObjectPath{
		"/org/freedesktop/secrets/collection/login",
		"/org/freedesktop/secrets/aliases/default",
	} {
		collection := bus.Object("org.freedesktop.secrets", path)
		reply := collection.CallWithContext(ctx,
			"org.freedesktop.DBus.Properties.Get", 0, "org.freedesktop.Secret.Collection", "Locked")

		err = reply.Store(&locked)
		if err == nil {
			return locked, nil
		}
	}

	busError, ok := errors.AsType[dbus.Error](err)
	if ok && busError.Name == "org.freedesktop.DBus.Error.ServiceUnknown" {
		return false, fmt.Errorf("no Secret Service, such as gnome-keyring, is installed (%w)", err)
	}

	return false, fmt.Errorf("the Secret Service has no default keyring (%w)", err)
}
