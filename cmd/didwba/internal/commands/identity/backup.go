package identity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/publish"
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

func backupCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "write identities and their keys to an encrypted file",
		ArgsUsage: "FILE",
		Description: "The passphrase comes from a prompt or DIDWBA_PASSPHRASE_FILE. Grants are left out.\n\n" +
			"Example: didwba backup identities.age",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "identity", Usage: "only the identity with this `NAME` or DID", DefaultText: "all"},
			cmdline.SwitchFlag("force", "replace FILE if it exists"),
			cmdline.PassphraseFlag("the backup's"),
			cmdline.JSONFlag(),
		},
		Action: g.backup,
	}
}

type backupResult struct {
	File       string   `json:"file"`
	Identities []string `json:"identities"`
}

func (g *group) backup(c *cli.Context) error {
	path := c.Args().First()
	if err := refuseOverwrite(c, path); err != nil {
		return err
	}

	passphrase, err := g.FilePassphrase(c, "the backup", true)
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	if err := g.refuseRecoveryKeyFile(c, session, path, passphrase); err != nil {
		return err
	}

	request := agentd.BackupRequest{Identity: cmdline.FlagText(c, "identity"), Passphrase: passphrase}

	backup, err := daemonconn.Call(c.Context, session, func(ctx context.Context) (agentd.Backup, error) {
		return session.Client.Backup(ctx, request)
	})
	if err != nil {
		return err
	}

	if err := atomicfile.Write(path, backup.File, 0o600); err != nil {
		return err
	}

	names := strings.Join(backup.Identities, ", ")
	g.Notef("wrote %s with %s; keep it and its passphrase away from this machine", path, names)

	if !c.Bool("json") {
		return nil
	}

	return g.JSON(backupResult{File: path, Identities: backup.Identities})
}

// refuseOverwrite guards a file that may be the only copy of a key, unless --force is given.
func refuseOverwrite(c *cli.Context, path string) error {
	_, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || c.Bool("force") {
		return nil
	}

	return terminal.WithHint(fmt.Errorf("%s exists, and was left alone", path), "pick another name, or add --force")
}

// refuseRecoveryKeyFile guards a file that passphrase opens as a recovery key, even with --force.
func (g *group) refuseRecoveryKeyFile(c *cli.Context, session *daemonconn.Session, path, passphrase string) error {
	publisher, err := g.newPublisher(c, session)
	if err != nil {
		return err
	}

	if owner, isKey := publisher.RecoveryKeyOwner(c.Context, path, passphrase); isKey {
		return explainKeyFile(&publish.KeyFileError{Path: path, Owner: owner})
	}

	return nil
}

func restoreCommand(g *group) *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "bring in all of a backup, or nothing",
		ArgsUsage: "FILE",
		Description: "It deletes no key and never goes back to an older document. With DIDWBA_STORE set,\n" +
			"identities that are here already move to that store.\n\n" +
			"Example: DIDWBA_STORE=file didwba restore identities.age",
		Flags:  []cli.Flag{cmdline.PassphraseFlag("the backup's"), cmdline.JSONFlag()},
		Action: g.restore,
	}
}

func (g *group) restore(c *cli.Context) error {
	store, err := daemonconn.StoreSetting()
	if err != nil {
		return err
	}

	file, err := readEncryptedFile(c.Args().First())
	if err != nil {
		return err
	}

	passphrase, err := g.FilePassphrase(c, "the backup", false)
	if err != nil {
		return err
	}

	session, err := daemonconn.Open(g.UI, c)
	if err != nil {
		return err
	}

	request := agentd.RestoreRequest{File: file, Passphrase: passphrase, Store: store}

	restored, err := daemonconn.Call(c.Context, session, func(ctx context.Context) ([]agentd.Restored, error) {
		return session.Client.Restore(ctx, request)
	})
	if err != nil {
		return daemonconn.OfferFileStore(err)
	}

	var dids []string

	for _, identity := range restored {
		remarks := append([]string{describeOutcome(identity.Outcome)}, identity.Notes...)
		g.Notef("%s (%s store): %s", identity.Name, identity.Store, strings.Join(remarks, "; "))

		dids = append(dids, identity.DID.String())
	}

	return g.Result(c, restored, strings.Join(dids, "\n"))
}

func describeOutcome(outcome agentd.RestoreOutcome) string {
	switch outcome {
	case agentd.RestoreAdded:
		return "restored"
	case agentd.RestoreSame:
		return "was here already"
	case agentd.RestoreUpdated:
		return "updated, since the backup's state is newer"
	case agentd.RestoreKept:
		return "kept as it is here, which is newer than the backup"
	default:
		return string(outcome)
	}
}

// readEncryptedFile reads a backup or a recovery key. These age files are binary, so package textfile does not fit.
func readEncryptedFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	content, err := io.ReadAll(io.LimitReader(file, agentd.MaxBackupSize+1))
	if err != nil {
		return nil, err
	}

	if len(content) > agentd.MaxBackupSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, agentd.MaxBackupSize>>20)
	}

	return content, nil
}
