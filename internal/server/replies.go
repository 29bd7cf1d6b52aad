// Package server offers a live board over HTTP: the API, its stream, the dashboard, metrics and probes.
//
// Invariants:
//   - It is read-only. Its only requests to the cluster that are not reads are reviews.
//   - A route is handed only what its caller may see, so none has to remember to leave something out.
//   - A slow or vanished client holds up nobody else, and is dropped.
//   - Every reply is described in openapi.json.
package server

import "time"

// Failure is the body of every reply of the API that is not a success.
type Failure struct {
	// Code is for programs, such as not_found, and Message for people.
	Code    string `json:"code"`
	Message string `json:"message"`
	// Nearest is the name that was likely meant.
	Nearest string `json:"nearest,omitempty"`
}

// Capabilities says what a server offers, and to this caller.
type Capabilities struct {
	// Mode is serve or controller.
	Mode     string `json:"mode"`
	ReadOnly bool   `json:"readOnly"`
	// Auth says that callers bring a token, and User whose this one is.
	Auth bool   `json:"auth"`
	User string `json:"user,omitempty"`
	// Confined says that the caller sees only Namespaces, which otherwise lists all of the tree's.
	Confined   bool     `json:"confined"`
	Namespaces []string `json:"namespaces"`
	Features   []string `json:"features"`
	Routes     []string `json:"routes"`
}

// Readiness is the body of /readyz.
type Readiness struct {
	// Status is ready, degraded or not_ready.
	Status      string    `json:"status"`
	Ready       bool      `json:"ready"`
	Degraded    bool      `json:"degraded"`
	Reason      string    `json:"reason,omitempty"`
	Message     string    `json:"message,omitempty"`
	CheckedAt   time.Time `json:"checkedAt"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
}
