package execute

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestTheEarliestStepGetsTheNextSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := slots{free: 1}
		s.acquire(9)
		var order []int
		for _, rank := range []int{3, 1, 4, 2} {
			go func() {
				s.acquire(rank)
				order = append(order, rank)
				s.release()
			}()
			synctest.Wait()
		}
		s.release()
		synctest.Wait()
		if !slices.Equal(order, []int{1, 2, 3, 4}) || s.free != 1 {
			t.Errorf("the order is %v, and %d slots are free", order, s.free)
		}
	})
}
