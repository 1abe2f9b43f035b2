package demo

import (
	"context"
	_ "embed" // the weather service's OpenAPI file
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway"
	"github.com/didwba/didwba/cmd/internal/serve"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

//go:embed weather.yaml
var weatherFile []byte

const invitation = `A weather service that knows nothing of agents is behind a gateway at %[1]s.
In another terminal, use the identity that is ready for you:

  export DIDWBA_SOCK=%[2]s DIDWBA_IDENTITY=alice
  didwba discover %[1]s
  didwba call %[1]s forecast city=Oslo days=2
  didwba call %[1]s forecast city=Lima --protocol a2a
  didwba call %[1]s subscribe city=Lagos --yes
  didwba audit %[1]s
  didwba agentd log

Ctrl-C stops it all, and removes the temporary folder.
`

// Serve keeps a WebAgent running on a loopback port until ctx ends. Port 0 is any.
func Serve(ctx context.Context, port int, out io.Writer, log *slog.Logger) (err error) {
	s := &stage{}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.open(ctx); err != nil {
		return err
	}
	identity, err := s.agent.Create(ctx, agentd.CreateRequest{Location: s.host.Host + "/agents/alice"})
	if err == nil {
		err = s.publish(ctx, identity)
	}
	if err != nil {
		return err
	}
	service, err := s.cert.Serve(func(string) (http.Handler, error) { return weather(), nil })
	if err != nil {
		return err
	}
	defer service.Close()
	server, err := serve.Listen(ctx, serve.Config{Listen: strconv.Itoa(port), Logger: log})
	if err != nil {
		return err
	}
	defer server.Close()

	origin := wire.NewOrigin("http", server.Addr().String())
	config := gateway.Config{
		Verifier: verifier.Config{Origins: []string{origin.String()}, Resolver: s.newResolver(), Logger: log},
		Policy:   gateway.Rules{Allow: []string{"*"}}, RootCAs: s.trust.RootCAs,
	}
	if config.Upstream, err = gateway.ParseUpstream(service.URL); err != nil {
		return err
	}
	if config.Agent, err = webagent.Load(webagent.Config{File: weatherFile, Origin: origin}); err != nil {
		return err
	}
	g, err := gateway.New(ctx, config)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, invitation, origin, agentd.SocketIn(s.dir))
	log.Info("listening", "address", server.Addr().String())
	return server.Serve(ctx, g)
}

type day struct {
	Sky     string `json:"sky"`
	Celsius int    `json:"celsius"`
}

func weather() http.Handler {
	samples := map[string][]day{
		"Oslo":  {{"snow", -4}, {"clear", -9}, {"fog", -2}},
		"Lagos": {{"haze", 33}, {"clear", 34}, {"storm", 29}},
		"Lima":  {{"cloud", 23}, {"cloud", 24}, {"clear", 26}},
	}
	type report struct {
		City       string `json:"city"`
		Days       []day  `json:"days,omitempty"`
		Subscribed bool   `json:"subscribed,omitempty"`
		Caller     string `json:"caller"`
	}
	reply := func(w http.ResponseWriter, r *http.Request, answer report) {
		if samples[answer.City] == nil {
			http.Error(w, "the cities are Oslo, Lagos and Lima", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		answer.Caller = r.Header.Get("X-Didwba-Did")
		_ = json.NewEncoder(w).Encode(answer) // the client reports a failure
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /forecast/{city}", func(w http.ResponseWriter, r *http.Request) {
		count, _ := strconv.Atoi(r.URL.Query().Get("days")) // none is one
		days := samples[r.PathValue("city")]
		reply(w, r, report{City: r.PathValue("city"), Days: days[:min(max(count, 1), len(days))]})
	})
	mux.HandleFunc("POST /alerts", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ City string }
		_ = json.NewDecoder(r.Body).Decode(&asked) // which leaves no city
		reply(w, r, report{City: asked.City, Subscribed: true})
	})
	return mux
}
