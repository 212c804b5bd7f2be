package goroutine

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

// deep calls f beneath enough frames that the stack has to move.
func deep(frames int, f func()) {
	if frames == 0 {
		f()
		return
	}
	deep(frames-1, f)
}

func TestKeysAndIDsBelongToOneGoroutine(t *testing.T) {
	const n = 50
	var keys, ids sync.Map
	var started, ended sync.WaitGroup
	started.Add(n)
	for i := range n {
		ended.Go(func() {
			if i%2 == 0 {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			key, id := Current(), CurrentID()
			started.Done()
			started.Wait()
			deep(1000, func() {
				var printed ID
				if _, err := fmt.Sscanf(string(debug.Stack()), "goroutine %d", &printed); err != nil || printed != id {
					t.Errorf("the ID is %d, but a dump has %d (%v)", id, printed, err)
				}
				if Current() != key || CurrentID() != id {
					t.Error("the key or the ID changed")
				}
			})
			_, sameKey := keys.LoadOrStore(key, true)
			if _, sameID := ids.LoadOrStore(id, true); sameKey || sameID {
				t.Errorf("two goroutines have the key %#x or the ID %d", key, id)
			}
		})
	}
	ended.Wait()
}

func TestParents(t *testing.T) {
	self := CurrentID()
	var children sync.WaitGroup
	children.Go(func() {
		child := CurrentID()
		var grandchildren sync.WaitGroup
		grandchildren.Go(func() {
			deep(1000, func() {
				parents := Parents()
				if parent, ok := parents[Main]; !ok || parent != 0 || parents[CurrentID()] != child || parents[child] != self {
					t.Errorf("%d started %d, which started %d, but the parents are %v", self, child, CurrentID(), parents)
				}
			})
		})
		grandchildren.Wait()
	})
	children.Wait()
}

func BenchmarkCurrentID(b *testing.B) {
	for b.Loop() {
		CurrentID()
	}
}
