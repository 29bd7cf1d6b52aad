package execute

import (
	"time"
)

// Resumed says how to go on with a wait that is older than the pass.
type Resumed struct {
	// Waited is taken off its timeout.
	Waited time.Duration
	// Deferred leaves what remains to a later pass: an object that is not ready ends blocked, which is no error.
	Deferred bool
	// Prunes says that deletes wait for the pass to end. Only then does Waited count for a late value's source, which no caller can watch.
	Prunes bool
}

// resumed is zero once the pass has changed the object, or something that it waits for, since its wait then starts afresh.
func (w *worker) resumed() Resumed {
	if w.task.Change() != "" || w.after.contentWrite(w.task.Index) {
		return Resumed{}
	}
	return w.Resumed[w.step.Ref]
}
