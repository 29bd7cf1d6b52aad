package execute

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestTheEarliestStepGetsTheNextSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := slots{free: 3}
		s.acquire(9, 3)
		var order []int
		for _, rank := range []int{3, 1, 4, 2} {
			go func() {
				s.acquire(rank, 2+rank%2)
				order = append(order, rank)
				s.release(2 + rank%2)
			}()
			synctest.Wait()
		}
		// What is free would do for the second, which must not pass the first.
		s.release(2)
		synctest.Wait()
		s.release(1)
		synctest.Wait()
		if !slices.Equal(order, []int{1, 2, 3, 4}) || s.free != 3 {
			t.Errorf("the order is %v, and %d slots are free", order, s.free)
		}
	})
}
