package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// daemon starts a daemon's process with so many identities, of which the last is
// alice, and returns its socket. They are made beforehand and in this process,
// where the file store's scrypt can be cheap.
func (l *lab) daemon(identities int) (socket string) {
	home, passphrase := filepath.Join(l.dir, strconv.Itoa(identities)), rand.Text()
	socket = agentd.SocketIn(home)
	client := must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	defer client.Close()

	maker := must(daemon.Start(l.ctx, daemon.Config{Home: home, DefaultStore: agentd.StoreFile, File: keystore.FileConfig{WorkFactor: 1}, Logger: slog.New(slog.DiscardHandler)}))
	check(client.Unlock(l.ctx, passphrase))
	for i := range identities - 1 {
		must(client.Create(l.ctx, agentd.CreateRequest{Location: "agents.test/agents/a" + strconv.Itoa(i)}))
	}
	must(client.Create(l.ctx, agentd.CreateRequest{Location: "agents.test/agents/alice"}))
	check(client.Stop(l.ctx))
	check(maker.Wait())

	l.serve(l.command([]string{"DIDWBA_HOME=" + home, "DIDWBA_STORE=file"}, l.didwba(), "agentd", "run"), "unix", socket)
	check(client.Unlock(l.ctx, passphrase))
	return socket
}

// signingThrough is a side of so many clients, which each wait for their answer.
func (l *lab) signingThrough(socket string, clients int) side {
	client := must(agentd.Dial(l.ctx, agentd.DialConfig{Socket: socket, Identity: "alice"}))
	l.cleanup(func() { client.Close() })
	alice, digest := caller{lab: l, signer: client}, signer.Digest(kibibytes(1))
	return together(clients, 2*batch, func(int) { alice.sign(digest) })
}

// sshAgent is [lab.signingThrough] for OpenSSH's agent.
func (l *lab) sshAgent(clients int) side {
	socket := filepath.Join(l.dir, "ssh.sock")
	l.serve(l.command(nil, program("ssh-agent"), "-D", "-a", socket), "unix", socket)
	agents := repeat(clients, func() agent.ExtendedAgent {
		conn := must(new(net.Dialer).DialContext(l.ctx, "unix", socket))
		l.cleanup(func() { conn.Close() })
		return agent.NewClient(conn)
	})
	key, base := newKey(), make([]byte, baseSize)
	check(agents[0].Add(agent.AddedKey{PrivateKey: key}))
	public := must(ssh.NewPublicKey(key.Public()))
	return together(clients, batch/2, func(client int) { must(agents[client].Sign(public, base)) })
}

func daemonRow(clients int) func(*lab) result {
	return func(l *lab) result {
		c := l.compare(l.sshAgent(clients), l.signingThrough(l.daemon(1), clients))
		ratio := c[0].over(c[1])
		return result{"≥ 4 times ssh-agent's rate", fmt.Sprintf("%.1f times", ratio), ratio >= 4, c[1].rate() + " against " + c[0].rate()}
	}
}

func processRow(l *lab) result {
	curl, env := program("curl"), []string{"DIDWBA_SOCK=" + l.daemon(1)}
	running := func(prints, name string, args ...string) side {
		return each(3, func() {
			if out := must(l.command(env, name, args...).Output()); !bytes.Contains(out, []byte(prints)) {
				failf("%s printed %q", name, out)
			}
		})
	}
	c := l.compare(running(wire.HeaderSignatureInput, l.didwba(), "sign", origin+orders), running("curl", curl, "--version"))
	ratio := c[0].over(c[1])
	return result{"≤ 1 times `curl --version`", fmt.Sprintf("%.2f times", ratio), ratio <= 1, fmt.Sprintf("%s against %s", c[0], c[1])}
}
