package main

import (
	"bytes"
	"crypto/ed25519"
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
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// signRow compares a signer with one Ed25519 signature: the floor that the table calls S.
func signRow(lab *lab) result {
	identity := must(did.Create(did.Template{Location: "agents.test/agents/alice"}))
	alice := caller{lab: lab, signer: must(signer.New(identity.Request))}
	body := kibibytes(1)
	signRequests := sequential(batchSize, func() { alice.sign(signer.Digest(body)) })

	key := newKey()
	message := make([]byte, signatureBaseSize)
	bareSign := sequential(batchSize, func() { ed25519.Sign(key, message) })

	ours, floor := lab.compare(signRequests, bareSign)
	ratio := ours.ratioTo(floor)

	return result{
		target:   "≤ 1.2 S",
		measured: fmt.Sprintf("%.2f S", ratio),
		holds:    ratio <= 1.2,
		detail:   fmt.Sprintf("%s, with the digest of 1 KiB; S is %s", ours, floor),
	}
}

func daemonRow(clients int) func(*lab) result {
	return func(lab *lab) result {
		throughSSHAgent := lab.sshAgentSignatures(clients)
		throughDaemon := lab.daemonSignatures(lab.startDaemon(1), clients)

		rival, ours := lab.compare(throughSSHAgent, throughDaemon)
		speedup := rival.ratioTo(ours)

		return result{
			target:   "≥ 4 times ssh-agent's rate",
			measured: fmt.Sprintf("%.1f times", speedup),
			holds:    speedup >= 4,
			detail:   ours.rate() + " against " + rival.rate(),
		}
	}
}

func processRow(lab *lab) result {
	const runsPerRound = 3

	curl := findProgram("curl")
	env := []string{"DIDWBA_SOCK=" + lab.startDaemon(1)}

	runs := func(wantInOutput, program string, args ...string) workload {
		return sequential(runsPerRound, func() {
			output := must(lab.command(env, program, args...).Output())
			if !bytes.Contains(output, []byte(wantInOutput)) {
				failf("%s printed %q", program, output)
			}
		})
	}

	didwbaSign := runs(wire.HeaderSignatureInput, lab.didwba(), "sign", publicOrigin+ordersTarget)
	curlVersion := runs("curl", curl, "--version")

	ours, rival := lab.compare(didwbaSign, curlVersion)
	ratio := ours.ratioTo(rival)

	return result{
		target:   "≤ 1 times `curl --version`",
		measured: fmt.Sprintf("%.2f times", ratio),
		holds:    ratio <= 1,
		detail:   fmt.Sprintf("%s against %s", ours, rival),
	}
}

// startDaemon starts a daemon's process that holds a number of identities, of which the last is alice.
func (l *lab) startDaemon(identities int) (socket string) {
	home := filepath.Join(l.dir, strconv.Itoa(identities))
	socket = agentd.SocketIn(home)
	passphrase := rand.Text()

	client := must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
	defer client.Close()

	// A daemon in this process makes the identities, because here the file store's scrypt can be cheap.
	inProcess := must(daemon.Start(l.ctx, daemon.Config{
		Home:         home,
		DefaultStore: agentd.StoreFile,
		File:         keystore.FileConfig{WorkFactor: 1},
		Logger:       slog.New(slog.DiscardHandler),
	}))
	check(client.Unlock(l.ctx, passphrase))

	for i := range identities - 1 {
		must(client.Create(l.ctx, agentd.CreateRequest{Location: "agents.test/agents/a" + strconv.Itoa(i)}))
	}
	must(client.Create(l.ctx, agentd.CreateRequest{Location: "agents.test/agents/alice"}))

	check(client.Stop(l.ctx))
	check(inProcess.Wait())

	env := []string{"DIDWBA_HOME=" + home, "DIDWBA_STORE=file"}
	l.startServer(l.command(env, l.didwba(), "agentd", "run"), "unix", socket)
	check(client.Unlock(l.ctx, passphrase))

	return socket
}

// daemonSignatures is a workload in which each client waits for one signature before it asks for the next.
func (l *lab) daemonSignatures(socket string, clients int) workload {
	client := must(agentd.Dial(l.ctx, agentd.DialConfig{Socket: socket, Identity: "alice"}))
	l.cleanup(func() { client.Close() })

	alice := caller{lab: l, signer: client}
	digest := signer.Digest(kibibytes(1))

	return concurrent(clients, 2*batchSize, func(int) { alice.sign(digest) })
}

// sshAgentSignatures is [lab.daemonSignatures] for OpenSSH's agent, which it starts.
func (l *lab) sshAgentSignatures(clients int) workload {
	socket := filepath.Join(l.dir, "ssh.sock")
	l.startServer(l.command(nil, findProgram("ssh-agent"), "-D", "-a", socket), "unix", socket)

	agents := generate(clients, func() agent.ExtendedAgent {
		conn := must(new(net.Dialer).DialContext(l.ctx, "unix", socket))
		l.cleanup(func() { conn.Close() })

		return agent.NewClient(conn)
	})

	key := newKey()
	check(agents[0].Add(agent.AddedKey{PrivateKey: key}))

	public := must(ssh.NewPublicKey(key.Public()))
	message := make([]byte, signatureBaseSize)

	return concurrent(clients, batchSize/2, func(client int) { must(agents[client].Sign(public, message)) })
}
