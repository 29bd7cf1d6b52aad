package sandbox

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
)

// controlFile tells other processes where a running sandbox takes commands.
const controlFile = "control.json"

type controlAddress struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func (s *Sandbox) listenForControl() (err error) {
	if s.control, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	mux := http.NewServeMux()
	handle := func(path string, do func(*http.Request) (string, error)) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			reply, err := do(r)
			if err != nil {
				w.WriteHeader(http.StatusUnprocessableEntity)
				reply = err.Error()
			}
			_, _ = io.WriteString(w, reply)
		})
	}
	handle("/ping", func(*http.Request) (string, error) { return "", nil })
	handle("/stop", func(*http.Request) (string, error) {
		s.Stop()
		return "", nil
	})
	handle("/inject", func(r *http.Request) (string, error) {
		var fault Fault
		if err := json.NewDecoder(r.Body).Decode(&fault); err != nil {
			return "", err
		}
		defer s.settle(r.Context())
		return s.Inject(r.Context(), fault)
	})
	handle("/clear", func(r *http.Request) (string, error) {
		s.ClearFaults()
		s.settle(r.Context())
		return "", nil
	})
	handle("/scenario", func(r *http.Request) (string, error) {
		text, err := io.ReadAll(io.LimitReader(r.Body, MaxScenarioSize+1))
		if err != nil {
			return "", err
		}
		return s.ApplyScenario(r.Context(), text)
	})
	s.server = &http.Server{Handler: s.guard(mux)}
	go func() { _ = s.server.Serve(s.control) }()
	return nil
}

// settle gives a change time to show, so that the user's next command sees it.
func (s *Sandbox) settle(ctx context.Context) {
	if s.sim != nil {
		s.sim.Settle(ctx)
	}
}

// guard admits only those who can read the sandbox's folder. It also refuses
// the API server, whose proxy for the outside world it is.
func (s *Sandbox) guard(next http.Handler) http.Handler {
	want := []byte("Bearer " + s.credentials.tokens[Admin])
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			refuseTunnel(w)
			return
		}
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuseTunnel writes its own status line, whose words end up in the user's error.
func refuseTunnel(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		fmt.Fprint(conn, "HTTP/1.1 502 no endpoints available: the sandbox runs no container, and dials nothing beyond loopback\r\n\r\n")
		conn.Close()
	}
}

// announce makes the sandbox findable, so it comes last.
func (s *Sandbox) announce() error {
	text, err := json.Marshal(controlAddress{URL: fmt.Sprintf("http://%s", s.control.Addr()), Token: s.credentials.tokens[Admin]})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, controlFile), text, 0o600)
}
