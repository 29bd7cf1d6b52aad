package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// ErrNotRunning says that a folder has no running sandbox.
var ErrNotRunning = errors.New("the sandbox is not running: start it with `podc sandbox up`")

// Remote is a sandbox that another process runs.
type Remote struct {
	dir     string
	address controlAddress
}

// Find returns the sandbox that runs in home, or ErrNotRunning.
func Find(ctx context.Context, home string) (*Remote, error) {
	r := &Remote{dir: runDir(home)}
	text, err := os.ReadFile(filepath.Join(r.dir, controlFile))
	if errors.Is(err, os.ErrPermission) {
		return nil, err
	}
	if err != nil || json.Unmarshal(text, &r.address) != nil {
		return nil, ErrNotRunning
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if _, err := r.call(ctx, "/ping", nil); ctx.Err() != nil {
		return nil, fmt.Errorf("the sandbox in %s does not answer: %w", home, ctx.Err())
	} else if err != nil {
		// The file has outlived its sandbox, as after a reboot.
		return nil, ErrNotRunning
	}
	return r, nil
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (r *Remote) Kubeconfig() string { return filepath.Join(r.dir, kubeconfigFile) }

// Stop ends the sandbox and discards all that it holds.
func (r *Remote) Stop(ctx context.Context) error {
	_, err := r.call(ctx, "/stop", nil)
	return err
}

// Inject is Sandbox.Inject.
func (r *Remote) Inject(ctx context.Context, fault Fault) (string, error) {
	body, err := json.Marshal(fault)
	if err != nil {
		return "", err
	}
	return r.call(ctx, "/inject", body)
}

// ClearFaults is Sandbox.ClearFaults.
func (r *Remote) ClearFaults(ctx context.Context) error {
	_, err := r.call(ctx, "/clear", nil)
	return err
}

// ApplyScenario is Sandbox.ApplyScenario.
func (r *Remote) ApplyScenario(ctx context.Context, text []byte) (string, error) {
	return r.call(ctx, "/scenario", text)
}

func (r *Remote) call(ctx context.Context, path string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address.URL+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+r.address.Token)
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return "", err
	case reply.StatusCode == http.StatusUnprocessableEntity:
		return "", errors.New(string(text))
	case reply.StatusCode != http.StatusOK:
		return "", fmt.Errorf("the sandbox answered %s: restart it with `podc sandbox down` and `up`", reply.Status)
	}
	return string(text), nil
}
