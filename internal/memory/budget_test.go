package memory

import (
	"errors"
	"testing"

	"nullgate/internal/problem"
)

func TestABudgetTellsBusyFromTooLarge(t *testing.T) {
	budget := NewBudget(1 << 20)
	first, second := budget.Lease(), budget.Lease()
	if err := first.Take(700 << 10); err != nil {
		t.Fatal(err)
	}
	if err := second.Take(700 << 10); !errors.Is(err, problem.Overloaded) {
		t.Errorf("beside another lease: got %v, want overloaded", err)
	}
	if err := first.Take(700 << 10); !errors.Is(err, problem.BodyTooLarge) {
		t.Errorf("alone: got %v, want too large", err)
	}
	first.Release()
	if err := second.Take(700 << 10); err != nil {
		t.Errorf("after a release: %v", err)
	}
	if second.Release(); budget.Used() != 0 {
		t.Errorf("%d bytes are still in use", budget.Used())
	}
}

func TestWhatALeaseGivesBackItCanTakeAgain(t *testing.T) {
	lease := NewBudget(1 << 20).Lease()
	for range 100 {
		if err := errors.Join(lease.Take(800<<10), lease.Take(-800<<10)); err != nil {
			t.Fatal(err)
		}
	}
}
