//go:build unix

package cpu

import (
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

// fence hands out memory that touches an inaccessible page at its start or its end.
type fence struct {
	atEnd bool

	mu    sync.Mutex
	plots [][]byte // whole mappings, which are used again after reset
	used  int
}

const plotBytes, guardBytes = 4 << 20, 1 << 20

func newFence(t *testing.T) *fence {
	f := new(fence)
	t.Cleanup(func() {
		for _, plot := range f.plots {
			if err := unix.Munmap(plot); err != nil {
				t.Error(err)
			}
		}
	})
	return f
}

func (f *fence) reset(atEnd bool) { f.atEnd, f.used = atEnd, 0 }

func (f *fence) alloc(size int) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used == len(f.plots) {
		plot := must(unix.Mmap(-1, 0, plotBytes+2*guardBytes, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
		if err := unix.Mprotect(plot[guardBytes:][:plotBytes], unix.PROT_READ|unix.PROT_WRITE); err != nil {
			panic(err)
		}
		f.plots = append(f.plots, plot)
	}
	open := f.plots[f.used][guardBytes:][:plotBytes:plotBytes]
	if f.used++; f.atEnd {
		return open[plotBytes-size:]
	}
	return open[:size:size]
}

// enclose returns code whose locals and spills are fenced too.
func (f *fence) enclose(code []*tunable) (enclosed []*tunable) {
	aligned := func(size int) []byte { return f.alloc((size + 63) &^ 63) }
	for _, e := range code {
		var frames sync.Map // from the driver's to their fenced twins
		enclosed = append(enclosed, intercept([]*tunable{e}, func(r vec.Routine, frame *vec.Frame) {
			known, ok := frames.Load(frame)
			if !ok {
				known = &vec.Frame{Locals: aligned(e.locals), Spills: aligned(e.spills)}
				frames.Store(frame, known)
			}
			twin := known.(*vec.Frame)
			twin.Args, twin.Params, twin.Origin, twin.Failed = frame.Args, frame.Params, frame.Origin, 0
			if r.Run(twin); twin.Failed != 0 {
				frame.Failed, frame.Length, frame.Indices = twin.Failed, twin.Length, twin.Indices
			}
		})...)
	}
	return enclosed
}

// check runs p on every backend and against each side of the fence. A stray access
// ends the process; go test -v then shows in which case. It returns the strategies that the first backend used.
func (f *fence) check(t *testing.T, p *program, want [][]byte) plan.Strategies {
	t.Helper()
	for _, b := range backends() {
		f.checkCode(t, p, p.compile(b), want)
	}
	return strategiesOf(p.compile(backends()[0])...)
}

func (f *fence) checkCode(t *testing.T, p *program, code []*tunable, want [][]byte) {
	t.Helper()
	for _, atEnd := range []bool{true, false} {
		f.reset(atEnd)
		if err := p.check(f.enclose(code), f.alloc, want); err != nil {
			t.Fatal(err)
		}
	}
}
