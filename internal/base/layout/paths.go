package layout

import "path/filepath"

// Within reports whether a path is a folder, or lies below it. It goes by their names, and resolves no link.
func Within(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// ResolveLinks resolves the part of a path that exists.
func ResolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(ResolveLinks(parent), filepath.Base(path))
	}
	return path
}
