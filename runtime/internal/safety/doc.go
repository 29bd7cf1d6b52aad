// Package safety holds the tests of what the engine must never do: delete what
// is not its own or is retained, lose track of an object, change a generated
// value, let two writers interleave, or show a secret.
//
// These promises span the inventory, the Lease, prune, late values and the
// commands, so their tests stand together, and share one API server.
package safety
