package source

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"podc.dev/podc/internal/base/atomicfile"
	"podc.dev/podc/internal/base/lazy"
)

// VendorDir is the folder of a tree that holds copies of its sources. Its name
// starts with an underscore so that it is not read as cluster files.
const VendorDir = "_vendor"

var unsafeInName = lazy.Regexp(`[^\w.-]+`)

func vendoredName(name, digest string) string {
	return unsafeInName().ReplaceAllString(name, "_") + "-" + strings.TrimPrefix(digest, "sha256:")[:12]
}

func (p ModulePin) vendored() string {
	return path.Join(VendorDir, "modules", vendoredName(strings.TrimSuffix(path.Base(p.Address()), ".git"), p.Digest))
}

func (p ChartPin) vendored() string {
	return path.Join(VendorDir, "charts", vendoredName(path.Base(p.OCI+p.Name)+"-"+p.Resolved, p.Digest)+".tgz")
}

// Vendor replaces the vendored modules, charts, schemas, files and signatures with those of a lock. A source
// that this run has not used, as one that a var turns on, is kept if it is on disk.
func (s *Store) Vendor(lock Lock) error {
	// The new copies are made beside the old, which they may be copied from.
	fresh, err := os.MkdirTemp(s.tree, ".podc-vendor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(fresh)
	kinds := []string{"modules", "charts", "schemas", "files", "signatures"}
	for _, kind := range kinds {
		if err := os.MkdirAll(filepath.Join(fresh, VendorDir, kind), 0o755); err != nil {
			return err
		}
	}
	for _, pin := range lock.Modules {
		// Two refs of one repository may hold the same files.
		to := filepath.Join(fresh, pin.vendored())
		dir, err := s.localModule(pin)
		if dir != "" && !hasDigest(to, pin.Digest) {
			err = os.CopyFS(to, os.DirFS(dir))
		}
		if proofs := s.localProofs(pin); err == nil && proofs != nil {
			err = atomicfile.Write(filepath.Join(fresh, pin.vendoredProof()), proofs[0], 0o644)
		}
		if err != nil {
			return err
		}
	}
	for _, pin := range lock.Charts {
		archive, err := s.localChart(pin)
		if archive != nil {
			err = atomicfile.Write(filepath.Join(fresh, pin.vendored()), archive, 0o644)
		}
		if err != nil {
			return err
		}
	}
	for _, pin := range lock.Schemas {
		content, err := s.localFile("schemas", pin.vendored(), pin.Digest)
		if content != nil {
			err = atomicfile.Write(filepath.Join(fresh, pin.vendored()), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	for _, pin := range lock.Files {
		content, err := s.localFile("files", pin.vendored(), pin.Digest)
		if content != nil {
			err = atomicfile.Write(filepath.Join(fresh, pin.vendored()), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	// Git must not convert line endings here, nor put a file in LFS, or the digests would change.
	attributes := []byte("* -text -filter linguist-vendored\n")
	if err := atomicfile.Write(filepath.Join(s.tree, VendorDir, ".gitattributes"), attributes, 0o644); err != nil {
		return err
	}
	for _, kind := range kinds {
		to := filepath.Join(s.tree, VendorDir, kind)
		if err := os.RemoveAll(to); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(fresh, VendorDir, kind), to); err != nil {
			return err
		}
	}
	return nil
}
