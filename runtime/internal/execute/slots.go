package execute

import (
	"slices"
	"sync"
)

const (
	// allSlots bounds the objects that have a request in flight. Each write sets the cluster's controllers
	// to work, with dozens of requests at once, and fewer writers than that would queue behind them.
	allSlots = 64
	// serviceSlots is what a new Service takes. The server makes those one at a time, so more at once
	// would only wait there, and be left to finish among the pods of the workloads that follow.
	serviceSlots = 8
)

// slots goes to the steps that wait in the order in which they were started,
// so that the writes keep to the schedule's order however they became due.
type slots struct {
	mu   sync.Mutex
	free int
	// waiting is sorted by rank.
	waiting []waiter
}

type waiter struct {
	rank, wants int
	turn        chan struct{}
}

func (s *slots) acquire(rank, n int) {
	turn := make(chan struct{})
	s.mu.Lock()
	place, _ := slices.BinarySearchFunc(s.waiting, rank, func(w waiter, rank int) int { return w.rank - rank })
	s.waiting = slices.Insert(s.waiting, place, waiter{rank, n, turn})
	s.handOut()
	s.mu.Unlock()
	<-turn
}

func (s *slots) release(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free += n
	s.handOut()
}

func (s *slots) handOut() {
	for ; len(s.waiting) > 0 && s.waiting[0].wants <= s.free; s.waiting = s.waiting[1:] {
		s.free -= s.waiting[0].wants
		close(s.waiting[0].turn)
	}
}

// inSlot calls do when there is room for one more object's requests.
func (w *worker) inSlot(do func()) {
	n := 1
	if w.step.CreatesService() && w.task.Change() == "" {
		n = serviceSlots
	}
	w.slots.acquire(w.task.Rank, n)
	defer w.slots.release(n)
	do()
}
