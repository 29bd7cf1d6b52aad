package execute

import (
	"slices"
	"sync"
)

// slots bounds the steps that have requests in flight. Of those that wait, the one that was started
// first goes next, so that the writes keep to the schedule's order however they became due.
type slots struct {
	mu   sync.Mutex
	free int
	// waiting is sorted by rank.
	waiting []waiter
}

type waiter struct {
	rank int
	turn chan struct{}
}

func (s *slots) acquire(rank int) {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	place, _ := slices.BinarySearchFunc(s.waiting, rank, func(w waiter, rank int) int { return w.rank - rank })
	s.waiting = slices.Insert(s.waiting, place, waiter{rank, turn})
	s.mu.Unlock()
	<-turn
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.free++
		return
	}
	close(s.waiting[0].turn)
	s.waiting = s.waiting[1:]
}

// inSlot calls do when there is room for one more object's requests.
func (w *worker) inSlot(do func()) {
	w.slots.acquire(w.task.Rank)
	defer w.slots.release()
	do()
}
