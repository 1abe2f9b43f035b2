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
	"github.com/didwba/didwba/cmd/didwba/internal/daemonconn"
	"github.com/didwba/didwba/cmd/internal/cmdline"
	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/atomicfile"
)

func backupCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "write identities and their keys to an encrypted file",
		ArgsUsage: "FILE",
		Description: "The passphrase comes from a prompt or DIDWBA_PASSPHRASE_FILE. Grants are left out.\n\n" +
			"Example: didwba backup identities.age",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "identity", Usage: "only the identity with this `NAME` or DID", DefaultText: "all"},
			cmdline.SwitchFlag("force", "replace FILE if it exists"), cmdline.PassphraseFlag("the backup's"), cmdline.JsonFlag(),
		},
		Action: u.backup,
	}
}

func restoreCommand(u *group) *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "bring in all of a backup, or nothing",
		ArgsUsage: "FILE",
		Description: "It deletes no key and never goes back to an older document. With DIDWBA_STORE set,\n" +
			"identities that are here already move to that store.\n\n" +
			"Example: DIDWBA_STORE=file didwba restore identities.age",
		Flags:  []cli.Flag{cmdline.PassphraseFlag("the backup's"), cmdline.JsonFlag()},
		Action: u.restore,
	}
}

// refuseOverwrite guards a file that may be the only copy of a key.
func refuseOverwrite(c *cli.Context, path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !c.Bool("force") {
		return terminal.WithHint(fmt.Errorf("%s exists, and was left alone", path), "pick another name, or add --force")
	}
	return nil
}

func (u *group) backup(c *cli.Context) (err error) {
	path := c.Args().First()
	if err := refuseOverwrite(c, path); err != nil {
		return err
	}

	request := agentd.BackupRequest{Identity: cmdline.FlagText(c, "identity")}
	if request.Passphrase, err = u.FilePassphrase(c, "the backup", true); err != nil {
		return err
	}

	s, err := daemonconn.Open(u.UI, c)
	if err != nil {
		return err
	}

	if owner := recoveryKeyOwner(s, c.Context, path, request.Passphrase); !owner.IsZero() {
		return errHoldsRecoveryKey(path, owner)
	}

	backup, err := daemonconn.Ask(c.Context, s, func(ctx context.Context) (agentd.Backup, error) {
		return s.Client.Backup(ctx, request)
	})
	if err != nil {
		return err
	}

	if err := atomicfile.Write(path, backup.File, 0o600); err != nil {
		return err
	}

	u.Notef("wrote %s with %s; keep it and its passphrase away from this machine",
		path, strings.Join(backup.Identities, ", "))
	if !c.Bool("json") {
		return nil
	}

	return u.JSON(struct {
		File       string   `json:"file"`
		Identities []string `json:"identities"`
	}{path, backup.Identities})
}

// readSealed reads an age file, which is binary and so is not tidied.
func readSealed(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, agentd.MaxBackupSize+1))
	if len(content) > agentd.MaxBackupSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, agentd.MaxBackupSize>>20)
	}
	return content, err
}

func (u *group) restore(c *cli.Context) (err error) {
	var request agentd.RestoreRequest
	if request.Store, err = daemonconn.StoreSetting(); err != nil {
		return err
	}
	if request.File, err = readSealed(c.Args().First()); err != nil {
		return err
	}
	if request.Passphrase, err = u.FilePassphrase(c, "the backup", false); err != nil {
		return err
	}
	restored, err := daemonconn.AskOnce(u.UI, c, func(client *agentd.Client, ctx context.Context) ([]agentd.Restored, error) {
		return client.Restore(ctx, request)
	})
	if err != nil {
		return daemonconn.OfferFileStore(err)
	}
	outcomes := map[agentd.RestoreOutcome]string{
		agentd.RestoreAdded:   "restored",
		agentd.RestoreSame:    "was here already",
		agentd.RestoreUpdated: "updated, since the backup's state is newer",
		agentd.RestoreKept:    "kept as it is here, which is newer than the backup",
	}
	var dids []string
	for _, r := range restored {
		u.Notef("%s (%s store): %s", r.Name, r.Store, strings.Join(append([]string{outcomes[r.Outcome]}, r.Notes...), "; "))
		dids = append(dids, r.DID.String())
	}
	return u.Result(c, restored, strings.Join(dids, "\n"))
}
