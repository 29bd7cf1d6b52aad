package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

// Login is a user and a password, or a token, for HTTP.
type Login struct{ Username, Password string }

// List returns what `git ls-remote` says of a ref.
func (r Repository) List(ctx context.Context, remote, ref string) (string, error) {
	return r.contact(ctx, []string{"ls-remote"}, remote, ref)
}

// Fetch brings a branch, tag or commit from a remote, and returns the commit's hash.
func (r Repository) Fetch(ctx context.Context, remote, ref string) (string, error) {
	if ref == "" || strings.ContainsAny(ref, ":*^~ \t\n") || strings.ContainsAny(ref[:1], "+-") {
		return "", fmt.Errorf("%q is not a branch, tag or commit", ref)
	}
	_, err := r.contact(ctx, []string{"fetch", "--quiet", "--no-tags", "--depth=1"}, remote, ref)
	if err == nil {
		return r.Commit(ctx, "FETCH_HEAD")
	}
	if !IsHash(ref) {
		return "", err
	}
	// A remote serves no shortened hash by name, and some serve no hash at all.
	whole := []string{"fetch", "--quiet", "--prune", "--no-tags", "--depth=2147483647"}
	if _, err := r.contact(ctx, whole, remote, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"); err != nil {
		return "", err
	}
	commit, err := r.Commit(ctx, ref)
	if err != nil {
		return "", fmt.Errorf("the remote has no commit %s", ref)
	}
	return commit, nil
}

// DefaultRemote returns the address of a work tree's remote or, as git has it, its folder if it has none.
func (r Repository) DefaultRemote(ctx context.Context) string {
	address, err := r.Run(ctx, "ls-remote", "--get-url")
	if err != nil {
		return r.Dir
	}
	return address
}

var redirected = lazy.Regexp(`returned error: 30[12378]`)

// contact runs a command that takes a remote and refs.
func (r Repository) contact(ctx context.Context, command []string, remote string, refs ...string) (string, error) {
	if r.Login == (Login{}) || !SameOrigin(remote, r.Origin) {
		return r.Run(ctx, slices.Concat(command, []string{"--", remote}, refs)...)
	}
	// Git would take the header along to wherever a redirect leads, so it may follow none itself.
	login := base64.StdEncoding.EncodeToString([]byte(r.Login.Username + ":" + r.Login.Password))
	r.Env = append(slices.Clip(r.Env), "PODC_GIT_HEADER=Authorization: Basic "+login)
	command = slices.Concat([]string{"--config-env=http.extraHeader=PODC_GIT_HEADER", "-c", "http.followRedirects=false"}, command)
	out, err := r.Run(ctx, slices.Concat(command, []string{"--", remote}, refs)...)
	if err == nil || !redirected().MatchString(err.Error()) {
		return out, err
	}
	moved, err := r.Login.follow(ctx, remote)
	if err != nil {
		return "", err
	}
	return r.Run(ctx, slices.Concat(command, []string{"--", moved}, refs)...)
}

// follow returns the address that a remote redirects to, if that has the same scheme, host and port.
func (l Login) follow(ctx context.Context, remote string) (string, error) {
	const discovery = "/info/refs?service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(remote, "/")+discovery, nil)
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(l.Username, l.Password)
	request.Header.Set("Git-Protocol", "version=2")
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if !SameOrigin(next.URL.String(), remote) || len(earlier) == 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	next, err := response.Location()
	if err == nil {
		return "", fmt.Errorf("the remote redirects to %s://%s%s, where its login is not sent: use that address if you trust it",
			next.Scheme, next.Host, strings.TrimSuffix(next.Path, "/info/refs"))
	}
	moved, isRepository := strings.CutSuffix(response.Request.URL.String(), discovery)
	if !isRepository {
		return "", errors.New("the remote redirects to a page that is no repository: check the address and the login")
	}
	return moved, nil
}
