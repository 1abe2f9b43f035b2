package calling

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/protocols"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/textfile"
)

// maxCredentialsFile bounds the file that --credentials names.
const maxCredentialsFile = 1 << 20

// clientFlags are those of every command that visits sites. [group.clientConfig] reads them.
func clientFlags() []cli.Flag {
	flags := []cli.Flag{
		cmdline.IdentityFlag(),
		cmdline.SwitchFlag("anonymous", "sign nothing"),
		&cli.StringFlag{Name: "auth", Value: "auto", Usage: "the `KIND` of header: auto, signature or legacy"},
		&cli.StringFlag{
			Name:    "credentials",
			Usage:   "send the tokens and keys in `FILE`: lines of 'ORIGIN TOKEN' or 'ORIGIN Name: value'",
			EnvVars: []string{"DIDWBA_CREDENTIALS_FILE"},
		},
		&cli.DurationFlag{
			Name:        "timeout",
			Usage:       "give up after `DURATION` in all",
			DefaultText: "when an answer makes no progress for 30s, and any wait",
		},
	}

	return cmdline.Grouped("Connecting", append(flags, cmdline.NetworkFlags()...)...)
}

// siteFlags are those of a command whose first argument is a TARGET. [group.openSite] reads them.
func siteFlags() []cli.Flag {
	tokenFile := &cli.StringFlag{Name: "token-file", Usage: "send the bearer token in `FILE` to the target's origin"}

	return slices.Concat(clientFlags(), cmdline.Grouped("Connecting", tokenFile), []cli.Flag{cmdline.JSONFlag()})
}

func protocolFlag() cli.Flag {
	return &cli.StringFlag{Name: "protocol", Usage: "use only `NAME`: " + protocolNames()}
}

func protocolNames() string {
	var names []string
	for _, protocol := range protocols.All() {
		names = append(names, protocol.Name())
	}

	return strings.Join(names, ", ")
}

// clientConfig reads [clientFlags], and any [protocolFlag].
func (g *group) clientConfig(c *cli.Context) (client.Config, error) {
	if c.IsSet("timeout") && c.Duration("timeout") <= 0 {
		return client.Config{}, cmdline.UsageErrorf(c, "--timeout must be positive")
	}

	chosen, err := chosenProtocols(c)
	if err != nil {
		return client.Config{}, err
	}

	network, err := cmdline.Network(c)
	if err != nil {
		return client.Config{}, err
	}

	credentials, err := readCredentials(c)
	if err != nil {
		return client.Config{}, err
	}

	mode, err := authMode(c)
	if err != nil {
		return client.Config{}, err
	}

	config := client.Config{
		Protocols:    chosen,
		SignMode:     mode,
		OnLegacy:     g.noteLegacy,
		Credentials:  credentials,
		RootCAs:      network.RootCAs,
		AllowPrivate: network.AllowPrivate,
	}

	if !c.Bool("anonymous") {
		identity := &optionalIdentity{ui: g.UI, command: c}
		config.Signer = identity
		config.MaySign = identity.exists
	}

	return config, nil
}

func chosenProtocols(c *cli.Context) ([]client.Protocol, error) {
	all := protocols.All()

	name := strings.ToLower(cmdline.FlagText(c, "protocol"))
	if name == "" {
		return all, nil
	}

	for _, protocol := range all {
		if protocol.Name() == name {
			return []client.Protocol{protocol}, nil
		}
	}

	return nil, cmdline.UsageErrorf(c, "--protocol is %q: want one of %s", name, protocolNames())
}

// readCredentials reads DIDWBA_CREDENTIALS, and then --credentials, whose headers replace the former's.
func readCredentials(c *cli.Context) (client.Credentials, error) {
	var credentials client.Credentials
	if err := credentials.Read([]byte(cmdline.Getenv("DIDWBA_CREDENTIALS"))); err != nil {
		return client.Credentials{}, fmt.Errorf("DIDWBA_CREDENTIALS: %w", err)
	}

	path := cmdline.FlagText(c, "credentials")
	if path == "" {
		return credentials, nil
	}

	text, err := textfile.Read(path, maxCredentialsFile)
	if err != nil {
		return client.Credentials{}, fmt.Errorf("the credentials in %s: %w", path, err)
	}

	if err := credentials.Read(text); err != nil {
		return client.Credentials{}, fmt.Errorf("the credentials in %s: %w", path, err)
	}

	return credentials, nil
}

// addTokenFile gives the target's origin the token of any --token-file.
func addTokenFile(c *cli.Context, credentials *client.Credentials, target client.Target) error {
	path := cmdline.FlagText(c, "token-file")
	if path == "" {
		return nil
	}

	token, err := textfile.Secret(path)
	if err != nil {
		return err
	}

	return credentials.Add(target.Origin(), token)
}

// applyTimeout puts the rest of a command under any --timeout.
func applyTimeout(c *cli.Context) {
	timeout := c.Duration("timeout")
	if timeout <= 0 {
		return
	}

	cause := fmt.Errorf("%w: gave up after %s", client.ErrTimeout, timeout)
	ctx, cancel := context.WithTimeoutCause(c.Context, timeout, cause)
	context.AfterFunc(ctx, cancel) // The context is needed until the process exits.

	c.Context = ctx
}

// targetArgument reads a command's first argument.
func targetArgument(c *cli.Context) (client.Target, error) {
	target, err := client.ParseTarget(c.Args().First())
	if err != nil {
		return client.Target{}, cmdline.UsageErrorf(c, "TARGET is a host, a URL, a DID or a handle: %w", err)
	}

	return target, nil
}

// A visit is a command's client, with the site that the command's first argument names.
type visit struct {
	client *client.Client
	target client.Target
}

// openSite reads [siteFlags] and the TARGET. If protocols are given, it uses only those.
func (g *group) openSite(c *cli.Context, only ...client.Protocol) (*visit, error) {
	target, err := targetArgument(c)
	if err != nil {
		return nil, err
	}

	config, err := g.clientConfig(c)
	if err != nil {
		return nil, err
	}

	// The user typed the target, so it may have a private address.
	config.TrustedTarget = target
	if len(only) > 0 {
		config.Protocols = only
	}

	if err := addTokenFile(c, &config.Credentials, target); err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}

	applyTimeout(c)

	sites, err := client.New(config)
	if err != nil {
		return nil, err
	}

	return &visit{client: sites, target: target}, nil
}

// discoverAgents finds the target's agents, for a command that goes on to use them. If there
// are none, it prints the problems that may explain why.
func (g *group) discoverAgents(c *cli.Context, visit *visit) (*client.Site, error) {
	site, err := visit.client.DiscoverWithoutSchemaCheck(c.Context, visit.target)
	if err != nil {
		g.noteProblems(site)
		return nil, explainDiscovery(err, visit.target)
	}

	return site, nil
}

// findAction returns the action with an id. If there is none, it prints the problems that may
// explain why.
func (g *group) findAction(site *client.Site, id string) (*client.Agent, *client.Action, error) {
	agent, action, err := site.Find(id)
	if err != nil {
		g.noteProblems(site)
		return nil, nil, terminal.WithStatus(err, terminal.ExitUsage)
	}

	return agent, action, nil
}

func (g *group) noteProblems(site *client.Site) {
	for _, problem := range site.Problems {
		g.Notef("problem: %s: %s", problem.URL, problem.Message)
	}

	if site.More != "" {
		g.Notef("%s", site.More)
	}
}

// explainDiscovery gives the error of a discovery its exit status and next step. It returns nil for nil.
func explainDiscovery(err error, target client.Target) error {
	switch {
	case errors.Is(err, client.ErrNoAgent):
		err = fmt.Errorf("%w at %s", err, target.Origin())
		err = terminal.WithHint(err, "if you know the URL of its description, name that")
		return terminal.WithStatus(err, terminal.ExitUnsupported)
	case errors.Is(err, http.ErrSchemeMismatch):
		return withPlainHTTPHint(err)
	default:
		return advice.ForNetwork(err)
	}
}

func withPlainHTTPHint(err error) error {
	return terminal.WithHint(err, "for a site with no TLS, start the target with http://")
}
