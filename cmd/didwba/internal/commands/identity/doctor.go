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

const dnsPort = 53

func doctorCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "doctor",
		Usage:     "find out why an identity does not work, or why a server refuses it",
		ArgsUsage: "[DID|HANDLE|URL]",
		Description: "Checks your identity, or with a DID or a handle someone else's. With a URL it also\n" +
			"sends a signed GET there. It exits with status 1 if a step fails; warnings do not count.\n\n" +
			"Example: didwba doctor\n" +
			"Example: didwba doctor https://api.example.com/weather",
		Flags: append(cmdline.NetworkFlags(),
			&cli.StringFlag{
				Name:        "dns-server",
				Usage:       "look names up at `ADDR`, an IP address with an optional port",
				DefaultText: "the system's",
			},
			cmdline.IdentityFlag(),
			cmdline.JSONFlag(),
		),
		Action: g.doctor,
	}
}

func (g *group) doctor(c *cli.Context) error {
	checker, err := g.newDoctor(c)
	if err != nil {
		return err
	}

	report, err := g.runCheckup(c, checker)
	if err != nil {
		return err
	}

	if err := c.Err(); err != nil {
		return err
	}

	var printErr error
	if c.Bool("json") {
		printErr = g.JSON(report)
	}

	if !report.OK {
		return fmt.Errorf("failed steps: %s", strings.Join(report.Failed(), ", "))
	}

	return printErr
}

func (g *group) newDoctor(c *cli.Context) (doctor.Doctor, error) {
	trust, err := cmdline.Network(c)
	if err != nil {
		return doctor.Doctor{}, err
	}

	dnsServer, err := readDNSServer(c)
	if err != nil {
		return doctor.Doctor{}, err
	}

	checker := doctor.Doctor{Network: trust, DNSServer: dnsServer}

	if cmdline.Getenv("DIDWBA_SOCK") == "" {
		checker.StartDaemon = launch.Daemon
	}

	if !c.Bool("json") {
		checker.OnStep = func(step doctor.Step) { g.printStep(c, step) }
	}

	return checker, nil
}

// readDNSServer reads --dns-server. The result is zero if the flag is not given.
func readDNSServer(c *cli.Context) (netip.AddrPort, error) {
	if !c.IsSet("dns-server") {
		return netip.AddrPort{}, nil
	}

	text := cmdline.FlagText(c, "dns-server")

	address, err := netip.ParseAddr(text)
	if err == nil {
		return netip.AddrPortFrom(address, dnsPort), nil
	}

	server, err := netip.ParseAddrPort(text)
	if err != nil {
		return netip.AddrPort{}, cmdline.UsageErrorf(c,
			"--dns-server is %q: want an IP address with an optional port, such as 192.0.2.53:53", text)
	}

	return server, nil
}

func (g *group) printStep(c *cli.Context, step doctor.Step) {
	if c.Err() != nil {
		return // after an interrupt every step fails
	}

	text := step.Seen
	if step.Fix != "" {
		text += "; fix: " + step.Fix
	}

	fmt.Fprintf(g.Stdout, "%-4s  %-12s  %s\n", step.Status, step.Name, strings.Map(terminal.ReplaceControl, text))
}

// runCheckup runs the checkup that the argument asks for.
func (g *group) runCheckup(c *cli.Context, checker doctor.Doctor) (doctor.Report, error) {
	subject := strings.TrimSpace(c.Args().First())

	if c.NArg() > 0 && !looksLikeURL(subject) {
		return checkOthersIdentity(c, checker, subject)
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return doctor.Report{}, err
	}
	checker.Daemon = session.Client

	if c.NArg() == 0 {
		return checker.Own(c.Context), nil
	}

	target, err := wire.ParseTarget(subject)
	if err != nil {
		return doctor.Report{}, cmdline.UsageError(c, err)
	}

	return checker.Server(c.Context, target), nil
}

func looksLikeURL(argument string) bool {
	lower := strings.ToLower(argument)

	return strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")
}

// checkOthersIdentity checks a DID or a handle, which needs no daemon.
func checkOthersIdentity(c *cli.Context, checker doctor.Doctor, subject string) (doctor.Report, error) {
	if looksLikeDID(subject) {
		id, err := did.Parse(withoutFragment(subject))
		if err != nil {
			return doctor.Report{}, cmdline.UsageError(c, err)
		}

		return checker.DID(c.Context, id), nil
	}

	handle, err := did.ParseHandle(subject)
	if err != nil {
		// The argument is not quoted, because it may be a URL with a secret.
		return doctor.Report{}, cmdline.UsageErrorf(c, "want a DID, a handle such as alice.example.com, "+
			"or a URL with https://; to pick an identity of yours, use --identity")
	}

	return checker.Handle(c.Context, handle), nil
}
