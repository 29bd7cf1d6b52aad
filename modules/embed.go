// Package modules holds the built-in contracts and modules, as files.
//
// A module is <name>/*.cue, a contract is contracts/<name>/*.cue, and the
// provider impl.<contract>.<name> is impl/<contract>/<name>/*.cue. They use only
// what a user's module can use.
package modules

import (
	"embed"
	"io/fs"
)

//go:embed */*
var files embed.FS

// FS returns the files.
func FS() fs.FS { return files }
