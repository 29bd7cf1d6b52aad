// Package lang reads CUE and HCL into one model of a cluster, its modules and its contracts.
package lang

import (
	"context"
	"errors"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model"
)

// Cache keeps work from one run for the next. The zero value is ready for use.
type Cache struct{}

// Tree is a loaded tree.
type Tree struct {
	// Dirs holds the tree's folder and then the included ones, all absolute.
	Dirs        []string
	Files       *Files
	Diagnostics diag.List
}

// Module is a module.
type Module struct {
	model.Module
	Name string
	At   diag.Range
}

// Load reads a tree, without evaluating its modules.
func Load(ctx context.Context, options Options) (*Tree, error) { return nil, errors.ErrUnsupported }

// Sources returns a tree's sources, evaluating nothing but vars and cluster.
func Sources(ctx context.Context, options Options) ([]Source, diag.List, error) { return nil, nil, nil }

// Locate finds the line that set a value outside apps.
func (t *Tree) Locate(path ...string) Place { return Place{} }

// Modules lists the modules' names.
func (t *Tree) Modules() []string { return nil }

// Contracts lists the contracts' names.
func (t *Tree) Contracts() []string { return nil }

// Module returns a module, or nil if it is unknown or has mistakes.
func (t *Tree) Module(name string) (*Module, diag.List) { return nil, nil }

// Contract returns a contract, or nil if it is unknown or has mistakes.
func (t *Tree) Contract(name string) (*Contract, diag.List) { return nil, nil }
