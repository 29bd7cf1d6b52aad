package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"io"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/lang"
)

// exitTooLarge is the status of a child that has outgrown its memory.
const exitTooLarge = 3

// Serve is the child's side. It returns the status to exit with, and may leave
// an evaluation running that only that exit can end.
func Serve(in io.Reader, out io.Writer) (status int) {
	// An edit allocates a fifth of what the cache holds, and a collection takes longer than an edit.
	// By default one edit in five would meet one.
	debug.SetGCPercent(400)
	var limit atomic.Uint64
	requests, ended := make(chan request, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for decoder := gob.NewDecoder(bufio.NewReader(in)); ; {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			limit.Store(r.Memory)
			// Garbage is collected before it can count against the limit.
			debug.SetMemoryLimit(int64(r.Memory / 4 * 3))
			requests <- r
		}
	}()

	c := child{encoder: gob.NewEncoder(out)}
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	tick := time.NewTicker(time.Hour)
	defer tick.Stop()
	done := make(chan struct{})
	for next := requests; ; {
		select {
		case <-ended:
			return 0
		case r := <-next:
			next = nil
			tick.Reset(50 * time.Millisecond)
			go func() {
				c.answer(r)
				done <- struct{}{}
			}()
		case <-done:
			next = requests
			tick.Stop()
		case <-tick.C:
			metrics.Read(samples)
			if samples[0].Value.Uint64()+samples[1].Value.Uint64() > limit.Load() {
				return exitTooLarge
			}
		}
	}
}

type child struct {
	encoder *gob.Encoder
	cache   lang.Cache
	sent    sentState
}

// answer ignores a failure to write, since the parent has then gone and Serve is about to return.
func (c *child) answer(r request) {
	var result *compile.Result
	rendered := newCharts()
	err := parallel.Guard(func() (err error) {
		result, err = project.Load(context.Background(), project.Options{
			Dir: r.Dir, Overlay: r.Overlay, Cache: &c.cache, Offline: true, Rendering: rendered.note,
		})
		return err
	})
	if err != nil {
		_ = c.encoder.Encode(verdict{Failure: err.Error()})
		return
	}
	runaway := len(result.Bound.Instances) == 0 && slices.ContainsFunc(result.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Code == diag.Limit
	})
	_ = c.encoder.Encode(verdict{Diagnostics: result.Diagnostics, Runaway: runaway})
	switch {
	case runaway:
	case r.Survey:
		_ = c.encoder.Encode(survey(result))
	default:
		_ = c.encoder.Encode(c.sent.diff(result, rendered))
	}
}
