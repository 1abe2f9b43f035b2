package identity

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/didwba/internal/doctor"
	"github.com/didwba/didwba/cmd/didwba/internal/launch"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

func doctorCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "find out why an identity does not work, or why a server refuses it",
		ArgsUsage: "[DID|HANDLE|URL]",
		Description: "Checks your identity, or with a DID or a handle someone else's. With a URL it also\n" +
			"sends a signed GET there. It exits with status 1 if a step fails; warnings do not count.\n\n" +
			"Example: didwba doctor\n" +
			"Example: didwba doctor https://api.example.com/weather",
		Flags: append(cmdline.NetworkFlags(),
			&cli.StringFlag{Name: "dns-server", Usage: "look names up at `ADDR`, an IP address with an optional port", DefaultText: "the system's"},
			cmdline.IdentityFlag(), cmdline.JsonFlag()),
		Action: u.doctor,
	}
}

func (u *group) doctor(c *cli.Context) (err error) {
	var d doctor.Doctor
	if d.Network, err = cmdline.Network(c); err != nil {
		return err
	}
	if d.DNSServer, err = dnsServer(c); err != nil {
		return err
	}
	if cmdline.Setting("DIDWBA_SOCK") == "" {
		d.Start = launch.Daemon
	}
	if !c.Bool("json") {
		d.OnStep = func(s doctor.Step) {
			if s.Fix != "" {
				s.Seen += "; fix: " + s.Fix
			}
			if c.Err() == nil { // after an interrupt every step fails
				fmt.Fprintf(u.Stdout, "%-4s  %-12s  %s\n", s.Status, s.Name, strings.Map(terminal.Inert, s.Seen))
			}
		}
	}
	report, err := u.examine(c, d)
	if err != nil {
		return err
	} else if c.Err() != nil {
		return c.Err()
	}
	if c.Bool("json") {
		err = u.JSON(report)
	}
	if !report.OK {
		return fmt.Errorf("failed steps: %s", strings.Join(report.Failed(), ", "))
	}
	return err
}

// examine runs the checkup that the argument asks for.
func (u *group) examine(c *cli.Context, d doctor.Doctor) (none doctor.Report, _ error) {
	subject := strings.TrimSpace(c.Args().First())
	switch lower := strings.ToLower(subject); {
	case strings.HasPrefix(lower, "did:"):
		name, _, _ := strings.Cut(subject, "#") // a key's id names its DID too
		id, err := did.Parse(name)
		if err != nil {
			return none, cmdline.UsageError(c, err)
		}
		return d.DID(c.Context, id), nil
	case c.NArg() > 0 && !strings.HasPrefix(lower, "https://") && !strings.HasPrefix(lower, "http://"):
		handle, err := did.ParseHandle(subject)
		if err != nil { // not quoted: it may be a URL with a secret
			return none, cmdline.UsageErrorf(c, "want a DID, a handle such as alice.example.com, or a URL with https://; to pick an identity of yours, use --identity")
		}
		return d.Handle(c.Context, handle), nil
	}
	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return none, err
	}
	if d.Daemon = s.Client; c.NArg() == 0 {
		return d.Own(c.Context), nil
	}
	target, err := wire.ParseTarget(subject)
	if err != nil {
		return none, cmdline.UsageError(c, err)
	}
	return d.Server(c.Context, target), nil
}

func dnsServer(c *cli.Context) (netip.AddrPort, error) {
	text := cmdline.FlagText(c, "dns-server")
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(addr, 53), nil
	}
	server, err := netip.ParseAddrPort(text)
	if err != nil && c.IsSet("dns-server") {
		return server, cmdline.UsageErrorf(c, "--dns-server is %q: want an IP address with an optional port, such as 192.0.2.53:53", text)
	}
	return server, nil
}
