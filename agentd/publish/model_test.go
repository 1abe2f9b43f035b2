package publish

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

var modelSeeds = flag.Int("seeds", 24, "how many sequences TestLifeCycleModel runs")

const modelSteps = 25

// TestLifeCycleModel runs random sequences of commands and mishaps against real daemons.
// It holds that a dropped key never returns, that a command succeeds only once it has taken
// effect, and that an identity which is live can sign, or gets there by the advice of its errors.
func TestLifeCycleModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()

			m := newModel(t, seed)
			for range modelSteps {
				m.step()
			}

			m.recoverByAdvice()
		})
	}
}

// A machine is a home with its daemon.
type machine struct {
	*rig
	// behind says that it may lack later changes, or has lost its keys.
	behind bool
	// leaked holds the keys that the emergency rotation under way must end.
	leaked []string
}

type model struct {
	*machine
	web    *web
	random *rand.Rand

	other        *machine
	backups      [][]byte
	recoveryKeys map[string]*agentd.Recovery // by the fragment of their id
	// crashIn counts down the points before and after each call to the daemon. Zero is never.
	crashIn int
}

func newModel(t *testing.T, seed int) *model {
	m := &model{
		web:          newWeb(t, seed%3 == 2),
		random:       rand.New(rand.NewPCG(uint64(seed), 0)), //nolint:gosec // seeded on purpose
		recoveryKeys: map[string]*agentd.Recovery{},
	}
	m.machine = newModelMachine(t)

	profile := []did.Profile{did.E1, did.E1, did.Web, did.E1, did.E1, did.K1, did.E1}[seed%7]
	identity := testenv.Must(m.Create(t.Context(), agentd.CreateRequest{Location: "id.test/alice", Profile: profile}))
	t.Logf("%s, published to %+v", identity.DID, m.web.target)

	m.web.first = identity.DID
	testenv.Check(m.publish())

	if seed%2 == 0 {
		m.run("recovery", m.makeRecoveryKey)
	}

	m.run("backup", m.backup)

	return m
}

func newModelMachine(t *testing.T) *machine {
	r := &rig{t: t, config: daemon.Config{
		DefaultStore: agentd.StoreFile,
		File:         keystore.FileConfig{WorkFactor: 2},
		Logger:       slog.New(slog.DiscardHandler),
	}}
	r.newMachine()

	return &machine{rig: r}
}

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *model) step() {
	if m.oneIn(4) {
		m.web.late = m.oneIn(2)
		m.web.down = m.oneIn(5)
		m.web.update()
	}

	if m.oneIn(5) {
		m.crashIn = 1 + m.random.IntN(16)
	}

	switch choice := m.random.IntN(100); {
	case choice < 10:
		m.run("publish", m.publish)
	case choice < 18:
		m.run("service add", m.addService)
	case choice < 26:
		m.run("recovery", m.makeRecoveryKey)
	case choice < 56:
		request := agentd.RotateRequest{Binding: m.oneIn(2), Now: m.oneIn(2)}
		name := fmt.Sprintf("rotate binding=%t now=%t", request.Binding, request.Now)
		m.run(name, func() error { return m.rotate(request) })
	case choice < 65:
		request := agentd.RotateRequest{Recovery: m.liveRecoveryKey(), Now: m.oneIn(2)}
		if request.Recovery != nil {
			m.run(fmt.Sprintf("rotate recovery now=%t", request.Now), func() error { return m.rotate(request) })
		}
	case choice < 75:
		m.run("backup", m.backup)
	case choice < 81:
		m.run("restore here", m.restore)
	case choice < 89:
		m.run("restore on a new machine", func() error {
			m.moveTo(newModelMachine(m.t))

			return m.restore()
		})
	case choice < 93 && m.other != nil:
		m.t.Log("back to the other machine")
		m.moveTo(m.other)
	case choice < 95:
		m.run("lose the keys", m.loseKeys)
	case choice < 97:
		m.run("deactivate", m.deactivate)
		m.run("remove", m.remove)
	default:
		m.run("remove", m.remove)
	}
}

// run does one command, and checks what must hold after any.
func (m *model) run(name string, command func() error) {
	err := command()
	m.t.Logf("%s (late %t, down %t): %v", name, m.web.late, m.web.down, err)

	m.crashIn = 0
	m.web.update()

	if errors.Is(err, errStaged) {
		m.restart()
	} else if err != nil && !m.isExplained(err) {
		m.t.Fatal("that error has no next step")
	}

	identity, here := m.identity()
	if here && !identity.Deactivated && !m.behind && !m.signs() {
		m.t.Fatalf("the identity cannot sign: %+v", identity)
	}
}

// isExplained reports whether the command line has advice for an error.
func (m *model) isExplained(err error) bool {
	switch agentd.CodeOf(err) {
	case agentd.CodeNotFound, agentd.CodeConflict, agentd.CodeDeactivated,
		agentd.CodeBadRequest, agentd.CodeExists, agentd.CodeKeyMissing:
		return true
	default:
	}

	if errors.Is(err, ErrNotLive) || errors.Is(err, ErrUnreadable) || errors.Is(err, resolver.ErrUnreachable) {
		return m.web.late || m.web.down
	}

	_, refused := errors.AsType[*HostError](err)
	elsewhere := errors.Is(err, ErrUnknownVersion) || errors.Is(err, ErrSuperseded) || errors.Is(err, ErrDeactivated)

	return (refused || elsewhere) && m.behind
}

func (m *model) identity() (identity agentd.Identity, here bool) {
	identity, err := m.as("alice").Identity(m.t.Context())

	return identity, err == nil
}

// signs reports whether a verifier accepts the machine's signature by what is live.
func (m *model) signs() bool {
	client := m.as("alice")
	defer client.Close()

	down := m.web.down
	m.web.down = false
	defer func() { m.web.down = down }()

	if _, err := client.Sign(m.t.Context(), modelRequest); err != nil {
		return false
	}

	checker := testenv.Must(verifier.New(verifier.Config{
		Origins: []string{api}, Authorize: verifier.AnyCaller, Resolver: m.web, InsecureSkipRestartCheck: true,
	}))
	_, refusal := checker.Verify(m.signed(client))

	return refusal == nil
}

func (m *model) restart() {
	testenv.Check(m.Stop(m.t.Context()))
	m.start()
}

func (m *model) moveTo(next *machine) {
	m.other = m.machine
	m.machine = next
	m.behind = true
	m.leaked = nil

	if m.oneIn(2) {
		m.t.Log("with an empty folder")
		m.web.newFolder()
	}
}

// recoverByAdvice mends the web, and does what each error says until the identity signs.
func (m *model) recoverByAdvice() {
	m.web.late = false
	m.web.down = false
	m.crashIn = 0
	m.web.update()

	identity, here := m.identity()
	if !here || identity.Deactivated || m.web.inForce() == nil {
		return
	}

	err := m.publish()
	if identity.Rotation != nil {
		err = m.rotate(agentd.RotateRequest{})
	} else if err == nil && !m.signs() { // as doctor says of a missing key
		err = &agentd.Error{Code: agentd.CodeKeyMissing}
	}

	for range 4 {
		m.t.Logf("following the advice of: %v", err)

		_, refused := errors.AsType[*HostError](err)
		code := agentd.CodeOf(err)
		needsOtherKey := code == agentd.CodeKeyMissing || code == agentd.CodeConflict || errors.Is(err, ErrSuperseded)
		keepsDID := identity.DID == identity.DID.Stable()

		switch {
		case err == nil && m.signs():
			return
		case errors.Is(err, ErrUnknownVersion):
			err = m.rotate(agentd.RotateRequest{Now: true, Binding: keepsDID})
		case code == agentd.CodeBadRequest, keepsDID && m.web.host == nil:
			err = m.rotate(agentd.RotateRequest{Now: true, Binding: true})
		case err != nil && !needsOtherKey && !refused:
			m.t.Fatal("that error has no next step")
		case m.liveRecoveryKey() != nil:
			err = m.rotate(agentd.RotateRequest{Recovery: m.liveRecoveryKey()})
		case m.behind && !refused:
			return // the advice is to restore a backup with the keys, which the model may never have made
		}
	}

	m.t.Fatalf("the advice leads nowhere: %v", err)
}

var modelRequest = signer.Request{Method: http.MethodGet, URL: api + "/"}

func isRequestKeyID(id string) bool { return strings.HasPrefix(fragmentOf(id), "request-") }
