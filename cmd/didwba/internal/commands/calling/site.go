package calling

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/client/browse"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/cmd/didwba/internal/advice"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/guard"
	"github.com/didwba/didwba/internal/textfile"
	"github.com/didwba/didwba/internal/watchdog"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
)

// protocols are in the order of preference: those that answer at once and say
// what an action does come first.
func protocols() []client.Protocol {
	return []client.Protocol{native.Protocol{}, anp.Protocol{}, awas.New(), a2a.Protocol{}, agentjson.Protocol{}}
}

// browseFlags are those of every command that visits sites.
func browseFlags() []cli.Flag {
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

// siteFlags are those of a command whose first argument is a TARGET.
func siteFlags() []cli.Flag {
	return slices.Concat(browseFlags(), cmdline.Grouped("Connecting",
		&cli.StringFlag{Name: "token-file", Usage: "send the bearer token in `FILE` to the target's origin"},
	), []cli.Flag{cmdline.JsonFlag()})
}

func protocolFlag() cli.Flag {
	return &cli.StringFlag{Name: "protocol", Usage: "use only `NAME`: " + protocolNames()}
}

func protocolNames() string {
	var names []string
	for _, p := range protocols() {
		names = append(names, p.Name())
	}
	return strings.Join(names, ", ")
}

// browsing reads [browseFlags], and any [protocolFlag].
func (u *group) browsing(c *cli.Context) (browse.Config, error) {
	if c.IsSet("timeout") && c.Duration("timeout") <= 0 {
		return browse.Config{}, cmdline.UsageErrorf(c, "--timeout must be positive")
	}

	chosen, err := chosenProtocols(c)
	if err != nil {
		return browse.Config{}, err
	}

	trust, err := cmdline.Network(c)
	if err != nil {
		return browse.Config{}, err
	}

	credentials, err := readCredentials(c)
	if err != nil {
		return browse.Config{}, err
	}

	mode, err := authMode(c)
	if err != nil {
		return browse.Config{}, err
	}

	config := browse.Config{Trust: trust, Credentials: credentials, Protocols: chosen, Resolver: cmdline.NewResolver(trust)}
	if c.Bool("anonymous") {
		return config, nil
	}

	config.Signing = func(ctx context.Context, base http.RoundTripper) (*signer.Transport, error) {
		daemon, err := u.optionalSession(untraced{ctx}, c)
		if daemon == nil {
			return nil, err
		}

		return &signer.Transport{
			Signer:   untracedSigner{daemon},
			Base:     base,
			Mode:     mode,
			OnLegacy: u.noteLegacy,
			Resolver: cmdline.NewResolver(trust),
		}, nil
	}

	return config, nil
}

func chosenProtocols(c *cli.Context) ([]client.Protocol, error) {
	name := strings.ToLower(cmdline.FlagText(c, "protocol"))
	if name == "" {
		return protocols(), nil
	}

	chosen := slices.DeleteFunc(protocols(), func(p client.Protocol) bool { return p.Name() != name })
	if len(chosen) == 0 {
		return nil, cmdline.UsageErrorf(c, "--protocol is %q: want one of %s", name, protocolNames())
	}

	return chosen, nil
}

func readCredentials(c *cli.Context) (browse.Credentials, error) {
	credentials := browse.Credentials{}
	if err := credentials.Read([]byte(cmdline.Setting("DIDWBA_CREDENTIALS"))); err != nil {
		return nil, fmt.Errorf("DIDWBA_CREDENTIALS: %w", err)
	}

	path := cmdline.FlagText(c, "credentials")
	if path == "" {
		return credentials, nil
	}

	text, err := textfile.Read(path, 1<<20)
	if err == nil {
		err = credentials.Read(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the credentials in %s: %w", path, err)
	}

	return credentials, nil
}

// untraced is a request's context without its values, for talking to the daemon.
// The request's trace would take that talk for the request itself: it would start the
// timeout while a person is still asked, and count a write as sent.
type untraced struct{ context.Context }

func (untraced) Value(any) any { return nil }

type untracedSigner struct{ signer.Signer }

func (s untracedSigner) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	return s.Signer.Sign(untraced{ctx}, r)
}

// applyTimeout puts the rest of a command under any --timeout.
func applyTimeout(c *cli.Context) {
	timeout := c.Duration("timeout")
	if timeout <= 0 {
		return
	}

	cause := fmt.Errorf("%w: gave up after %s", watchdog.ErrTimeout, timeout)
	ctx, cancel := context.WithTimeoutCause(c.Context, timeout, cause)
	context.AfterFunc(ctx, cancel) // nothing ends it sooner but the command's exit

	c.Context = ctx
}

// optionalSession returns nil if the user has no identity, and then starts no daemon.
func (u *group) optionalSession(ctx context.Context, c *cli.Context) (*daemonconn.Session, error) {
	named := cmdline.FlagText(c, "identity") != ""
	if home, err := agentd.DefaultHome(); !named && cmdline.Setting("DIDWBA_SOCK") == "" {
		if _, errState := os.Stat(filepath.Join(home, "state.json")); err != nil || errors.Is(errState, fs.ErrNotExist) {
			return nil, nil //nolint:nilerr // with no home there is no identity
		}
	}
	s, err := daemonconn.Open(u.UI, c)
	if err == nil {
		_, err = daemonconn.Ask(ctx, s, s.Client.Identity)
	}
	switch {
	case agentd.CodeOf(err) == agentd.CodeNotFound && !named:
		return nil, nil
	case err != nil:
		return nil, terminal.WithHint(err, "to go on unsigned, add --anonymous")
	}
	return s, nil
}

// A visit is a command's use of the site that its first argument names.
type visit struct {
	*browse.Browser
	target client.Target
}

// openSite reads [siteFlags]. With only, it uses those protocols and no others.
func (u *group) openSite(c *cli.Context, only ...client.Protocol) (*visit, error) {
	target, err := client.ParseTarget(c.Args().First())
	if err != nil {
		return nil, cmdline.UsageErrorf(c, "TARGET is a host, a URL, a DID or a handle: %w", err)
	}

	config, err := u.browsing(c)
	if err != nil {
		return nil, err
	}

	config.Typed = true
	config.Resolver = resolverFor(target, config.Trust)

	if only != nil {
		config.Protocols = only
	}

	if path := cmdline.FlagText(c, "token-file"); path != "" {
		token, err := textfile.Secret(path)
		if err == nil {
			err = config.Credentials.Add(target.Origin(), token)
		}
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
	}

	applyTimeout(c)
	browser, err := config.Open(target.Origin())

	return &visit{browser, target}, err
}

// resolverFor lets the target's host be private: the user typed it, also where it is part of a DID.
func resolverFor(target client.Target, trust guard.Config) *resolver.Resolver {
	typed, _ := wire.ParseTarget(target.Origin())
	trust.AllowPrivate = append(slices.Clip(trust.AllowPrivate), typed.Origin.Hostname())

	return cmdline.NewResolver(trust)
}

// discover returns the site also with an error, which has its exit status and hints.
func (v *visit) discover(ctx context.Context) (*client.Site, error) {
	site, err := v.Discover(ctx, v.target)
	if errors.Is(err, client.ErrNoAgent) {
		err = terminal.WithHint(fmt.Errorf("%w at %s", err, v.target.Origin()), "if you know the URL of its description, name that")
		return site, terminal.WithStatus(err, terminal.ExitUnsupported)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return site, terminal.WithHint(err, "for a site with no TLS, start the target with http://")
	}
	return site, advice.ForNetwork(err)
}

func (u *group) noteProblems(site *client.Site) {
	for _, p := range site.Problems {
		u.Notef("problem: %s: %s", p.URL, p.Message)
	}

	if site.More != "" {
		u.Notef("%s", site.More)
	}
}

// explainCall gives an action's error its exit status and next step.
func explainCall(c *cli.Context, err error) error {
	refusal, answered := errors.AsType[*client.Error](err)
	switch explained := explainNative(c, err); {
	case explained != nil:
		return explained
	case errors.Is(err, client.ErrArguments):
		return terminal.WithStatus(err, terminal.ExitUsage)
	case errors.Is(err, client.ErrNeedsConsent):
		return terminal.WithHint(terminal.WithStatus(err, terminal.ExitApproval), "the action was not run; add --yes, or run it at a terminal")
	case errors.Is(err, client.ErrUnavailable):
		return terminal.WithStatus(err, terminal.ExitUnsupported)
	case errors.Is(err, client.ErrUnclear):
		return terminal.WithHint(err, "it was not sent again; check with the site before you repeat it")
	case errors.Is(err, watchdog.ErrTimeout):
		return terminal.WithHint(err, "to wait longer, set --timeout")
	case !answered:
		return advice.ForNetwork(err)
	case refusal.Status == http.StatusUnauthorized:
		return terminal.WithHint(terminal.WithStatus(err, terminal.ExitRefused), "if it wants a token or a key, see --credentials in '%s --help'; if a DID, run 'didwba doctor'", c.Command.HelpName)
	case refusal.Status == http.StatusForbidden:
		return terminal.WithStatus(err, terminal.ExitRefused)
	case refusal.RetryAfter > 0:
		return terminal.WithHint(err, "the site says to retry after %d s", refusal.RetryAfter)
	}
	return err
}
