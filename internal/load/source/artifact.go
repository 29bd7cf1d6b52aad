package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"

	"podc.dev/podc/internal/load/artifact"
	"podc.dev/podc/internal/load/git"
)

// openArtifacts opens the repository of a module or a tree.
func openArtifacts(address string) (*remote.Repository, error) {
	if !strings.HasPrefix(address, "oci://") {
		return nil, errors.New("write the address as oci://<registry>/<path>")
	}
	return openRegistry(address)
}

// unpack writes the files of a pin's artifact. A pinned one is asked for by digest, so a tag that has moved changes nothing.
func unpack(ctx context.Context, pin *ModulePin, files string) error {
	repo, err := openArtifacts(pin.OCI)
	if err != nil {
		return err
	}
	if repo.Reference.Reference != "" {
		return errors.New("its address ends in a tag or a digest, which goes in version")
	}
	raw, err := manifestOf(ctx, repo, pin)
	if err != nil {
		return err
	}
	pin.Manifest = digestOf(raw)
	contents, err := artifact.Read(raw)
	if err != nil {
		return err
	}
	layer, err := content.FetchAll(ctx, repo, contents.Layer)
	if err != nil {
		return err
	}
	if err := artifact.Unpack(layer, files); err != nil {
		return err
	}
	if !hasDigest(files, contents.Files) {
		return errors.New("its files are not those that its manifest lists; if two names differ only in case, this disk cannot hold them")
	}
	return nil
}

// manifestOf fetches a pin's manifest, and fills in the pin's version if it has no digest yet.
func manifestOf(ctx context.Context, repo *remote.Repository, pin *ModulePin) ([]byte, error) {
	fetch := func(reference string) ([]byte, error) {
		_, raw, err := oras.FetchBytes(ctx, repo, tagOf(reference), oras.DefaultFetchBytesOptions)
		return raw, err
	}
	if pin.Manifest != "" {
		raw, err := fetch(pin.Manifest)
		if errors.Is(err, errdef.ErrNotFound) {
			return nil, fmt.Errorf("the registry no longer has %s, which %s pins", pin.Manifest, LockFile)
		} else if err == nil && digestOf(raw) != pin.Manifest {
			return nil, DigestError{Copy: "the download", Got: digestOf(raw), Want: pin.Manifest}
		}
		return raw, err
	}
	if pin.Resolved != "" {
		return fetch(pin.Resolved)
	}
	if digestForm().MatchString(pin.Version) || isTag(pin.Version) {
		raw, err := fetch(pin.Version)
		if _, notRange := semver.NewConstraint(pin.Version); !errors.Is(err, errdef.ErrNotFound) || notRange != nil {
			pin.Resolved = pin.Version
			return raw, err
		}
	}
	tags, err := registry.Tags(ctx, repo)
	if err != nil {
		return nil, err
	}
	for i, tag := range tags {
		tags[i] = strings.ReplaceAll(tag, "_", "+")
	}
	if pin.Resolved, err = pickVersion(pin.Version, releases(tags)); err != nil {
		return nil, err
	}
	return fetch(pin.Resolved)
}

// tagOf spells a version as a tag, which cannot hold the plus sign of build metadata.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func isTag(version string) bool {
	return registry.Reference{Reference: tagOf(version)}.ValidateReferenceAsTag() == nil
}

// ErrPublished refuses to move the tag of a release.
var ErrPublished = errors.New("that version is already published, with other files")

// Target is where an artifact is to be published.
type Target struct {
	repo *remote.Repository
	// Address and Version are as a tree names them.
	Address, Version string
}

// ParseTarget reads oci://<registry>/<path>:<version>.
func ParseTarget(text string) (Target, error) {
	const form = "write the address as oci://<registry>/<path>:<version>"
	at := strings.LastIndex(text, ":")
	if at <= strings.LastIndex(text, "/") || !isTag(text[at+1:]) {
		return Target{}, errors.New(form)
	}
	t := Target{Address: text[:at], Version: text[at+1:]}
	if git.HoldsCredential(t.Address) {
		return Target{}, errors.New("the address holds a credential: leave it out, and use `helm registry login` or `docker login`")
	}
	var err error
	if t.repo, err = openArtifacts(t.Address); err == nil && t.repo.Reference.Reference != "" {
		err = errors.New(form)
	}
	return t, err
}

// Reference names an artifact at the target by its digest, as cosign takes it.
func (t Target) Reference(a artifact.Artifact) string {
	return strings.TrimPrefix(t.Address, "oci://") + "@" + a.Digest()
}

// Push publishes an artifact, and reports false if the tag had it already. A release's tag moves only if it may replace.
func (t Target) Push(ctx context.Context, a artifact.Artifact, replace bool) (pushed bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, errSlow)
	defer cancel()
	switch old, err := t.repo.Resolve(ctx, tagOf(t.Version)); {
	case errors.Is(err, errdef.ErrNotFound):
	case err != nil:
		return false, err
	case old.Digest.String() == a.Digest():
		return false, nil
	case IsRelease(t.Version) && !replace:
		return false, ErrPublished
	}
	contents, err := artifact.Read(a.Manifest)
	if err != nil {
		return false, err
	}
	if err := t.repo.Push(ctx, contents.Config, bytes.NewReader(ocispec.DescriptorEmptyJSON.Data)); err != nil {
		return false, err
	}
	if err := t.repo.Push(ctx, contents.Layer, bytes.NewReader(a.Layer)); err != nil {
		return false, err
	}
	_, err = oras.TagBytes(ctx, t.repo, ocispec.MediaTypeImageManifest, a.Manifest, tagOf(t.Version))
	return err == nil, err
}
