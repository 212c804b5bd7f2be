package hal

import (
	"testing"

	"github.com/weft/weft/internal/backend/driver"
)

// heap gives a pool its memory from the Go heap.
type heap struct{}

func (heap) Alloc(size int64, _ bool) (driver.Memory, error) {
	return driver.Memory{Host: make([]byte, size)}, nil
}

func (heap) Free(driver.Memory) {}

// A request that does not fit waits only if running calls hold enough to help. So a
// call must count as holding its whole blocks, however much less it asked for.
func TestRunningCallsHoldWholeBlocks(t *testing.T) {
	const kiB = 1 << 10
	p := newPool(source{impl: heap{}, memoryType: deviceOnly, limit: 96 * kiB})
	defer p.close()
	a := Allocator{&Device{observer: new(observer)}, pools{p}}
	check := func(name string, size int64, kept int, want int64, args ...binding) *Buffer {
		table := append(args, binding{})
		running, err := a.allocate(t.Context(), p, []int64{size}, kept, table)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if active, held := p.stats().Active, p.held.Load(); active != want || held != want {
			t.Errorf("%s: %d bytes are in use and %d count as held, want %d", name, active, held, want)
		}
		if p.finish(running); p.held.Load() != 0 {
			t.Errorf("%s: %d bytes count as held after the call", name, p.held.Load())
		}
		return table[len(args)].Buffer
	}
	check("an exact block", 84*kiB, 0, 84*kiB).Release()
	check("a borrowed block", 24*kiB, 0, 84*kiB).Release()
	result := check("a rounded block", 33*kiB, 1, 34*kiB)
	defer result.Release()
	check("a rounded argument", 8*kiB, 1, 42*kiB, binding{Buffer: result}).Release()
}
