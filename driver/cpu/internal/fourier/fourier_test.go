package fourier_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/fourier"
	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/dfttest"
	"github.com/weft/weft/internal/testkit/testenv"
)

// backends lists those that can run here, the best first. The interpreter stands in for the registers of the others.
func backends() []*vec.Backend {
	var native, interpreted []*vec.Backend
	neon := arm64.Extend(arm64.Extensions{})
	for _, b := range []*vec.Backend{amd64.AVX512, amd64.AVX2, neon} {
		if b == amd64.AVX512 && cpu.X86.HasAVX512VL || b == amd64.AVX2 && cpu.X86.HasAVX2 || b == neon && runtime.GOARCH == "arm64" {
			native = append(native, b)
		} else {
			interpreted = append(interpreted, interpreterFor(b))
		}
	}
	return append(append(native, interpreted...), interp.Backend)
}

// interpreterFor returns the interpreter with a backend's registers.
func interpreterFor(b *vec.Backend) *vec.Backend {
	t := b.Target
	t.Name += " in the interpreter"
	return interp.For(t)
}

// problem is a call of the routine.
type problem struct {
	kernel.Fourier
	float         dtype.DType
	rows, columns int
}

// call is a problem with its plan and its buffers. Each of those is followed by a guard.
type call struct {
	*fourier.Plan
	layouts [2]*layout.Layout
	args    []driver.Region
}

var guard = bytes.Repeat([]byte{0xff}, 256) // NaNs

func (p problem) prepare(t testing.TB, b *vec.Backend) call {
	t.Helper()
	shape := layout.Shape{p.rows, p.Length, p.columns, 2}
	if p.Real && p.Inverse {
		shape[1] = p.Bins()
	} else if p.Real {
		shape[3] = 1
	}
	args := []*layout.Layout{layout.Dense(p.float, shape)}
	routine := kernel.Call{Routine: kernel.LineFourier{Fourier: p.Fourier}, Args: args, Results: p.Results(args)}
	plan, err := fourier.New(routine.Kernel("fft"), b)
	if err != nil {
		t.Fatal(err)
	}
	c := call{Plan: plan, layouts: [2]*layout.Layout{args[0], routine.Results[0]}}
	for _, size := range []int64{c.layouts[0].Bytes(), c.layouts[1].Bytes(), plan.Workspace()} {
		data := pages.Aligned(int(size) + len(guard))
		for at := 0; at < len(data); {
			at += copy(data[at:], guard)
		}
		c.args = append(c.args, driver.Region{Memory: driver.Memory{Host: data}})
	}
	r, input := rand.New(rand.NewPCG(uint64(p.Length), 0)), c.args[0].Host[:0]
	for range shape.Size() {
		input = dtype.Float(r.NormFloat64()).To(p.float).Append(input)
	}
	return c
}

// line returns one of the argument or of the result.
func (c call) line(array, row, column int) []complex128 {
	l := c.layouts[array]
	line := make([]complex128, l.Shape[1])
	for j := range line {
		var parts [2]float64
		for part := range l.Shape[3] {
			at := ((row*l.Shape[1]+j)*l.Shape[2]+column)*l.Shape[3] + part
			parts[part] = dtype.Read(l.Type, c.args[array].Host[at*l.Type.Size():]).Float()
		}
		line[j] = complex(parts[0], parts[1])
	}
	return line
}

// check runs a problem. It looks at some lines closely, and at all for elements that were not written.
func (p problem) check(t *testing.T, b *vec.Backend) (description string) {
	t.Helper()
	c := p.prepare(t, b)
	if !c.Run(context.Background(), c.args) {
		t.Fatalf("%+v did not finish", p)
	}
	for i, arg := range c.args {
		if !bytes.HasSuffix(arg.Host, guard) {
			t.Errorf("%+v wrote beyond buffer %d: %s", p, i, c.Describe())
		}
	}
	for at := range c.layouts[1].Shape.Size() {
		if math.IsNaN(dtype.Read(p.float, c.args[1].Host[at*p.float.Size():]).Float()) {
			t.Fatalf("%+v left a NaN at %d: %s", p, at, c.Describe())
		}
	}
	lines := p.rows * p.columns
	for l := range map[int]bool{0: true, lines * 5 / 8: true, lines - 1: true} {
		row, column := l/p.columns, l%p.columns
		if err, bound := dfttest.Error(p.Fourier, c.line(0, row, column), c.line(1, row, column)), dfttest.Bound(p.float, p.Length); !(err <= bound) {
			t.Errorf("%+v: line %d has an error of %.3g, over %.3g: %s", p, l, err, bound, c.Describe())
		}
	}
	return c.Describe()
}

func randomProblem(r *rand.Rand) problem {
	pick := func(choices ...int) int { return choices[r.IntN(len(choices))] }
	n := pick(2+r.IntN(20), 2+r.IntN(300), (2+r.IntN(50))*(1+r.IntN(50)), 2<<r.IntN(11))
	p := problem{kernel.Fourier{Length: n, Real: r.IntN(2) == 0, Inverse: r.IntN(2) == 0, Scale: 1 / float64(pick(1, 3))}, dtype.Float32, 1, 1}
	if r.IntN(2) == 0 {
		p.float = dtype.Float64
	}
	most := min(150, 30000/n)
	p.rows, p.columns = pick(1, 2, 1+r.IntN(most)), pick(1, 1, 2+r.IntN(most))
	if p.rows*p.columns > 2*most {
		p.rows = 2
	}
	return p
}

func TestRandomProblems(t *testing.T) {
	for _, b := range backends() {
		t.Run(b.Name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(b.Bytes)))
			for range testenv.Scale(40, 1500) {
				randomProblem(r).check(t, b)
			}
		})
	}
}

func TestEachMethod(t *testing.T) {
	for _, c := range []struct {
		n, rows, columns int
		method           string
	}{
		{400, 100, 1, "lines of 400 in"}, {1024, 45, 1, "lines of 1024 in"}, {1020, 45, 1, "lines of 1020 in"},
		{43 * 2, 20, 1, "radices [43"}, {2 * 47, 2, 70, "convolution"}, {1009, 20, 1, "convolution"},
		{1 << 14, 1, 1, "then"}, {3 * 3 * 5 * 7 * 7 * 11, 3, 1, "then"}, {2 * 101 * 103, 1, 1, "convolution"},
	} {
		for kind := range 4 {
			p := problem{kernel.Fourier{Length: c.n, Real: kind&1 != 0, Inverse: kind&2 != 0, Scale: 1}, dtype.Float32, c.rows, c.columns}
			if text := p.check(t, backends()[0]); !strings.Contains(text, c.method) {
				t.Errorf("%+v runs as %q, which lacks %q", p, text, c.method)
			}
		}
	}
}

func TestEveryLength(t *testing.T) {
	for n := 2; n <= testenv.Scale(48, 1100); n++ {
		for kind := range 4 {
			problem{kernel.Fourier{Length: n, Real: kind&1 != 0, Inverse: kind&2 != 0, Scale: 1}, dtype.Float64, 1 + n%3*4, 1}.check(t, backends()[0])
		}
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	for _, p := range [][2]int{{64, 100}, {1 << 15, 1}, {1 << 15, 3}} {
		c := problem{kernel.Fourier{Length: p[0], Scale: 1}, dtype.Float32, p[1], 1}.prepare(t, backends()[0])
		if c.Run(ctx, c.args) {
			t.Errorf("%s finished after its context ended", c.Describe())
		}
	}
}

// TestCancelledMidway ends the context from within the first step that runs.
func TestCancelledMidway(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each other core would finish a tile too
	for _, p := range [][2]int{{64, 20000}, {1 << 18, 1}, {1 << 13, 40}} {
		var steps atomic.Int64
		ctx, cancel := context.WithCancel(context.Background())
		c := problem{kernel.Fourier{Length: p[0], Scale: 1}, dtype.Float32, p[1], 1}.prepare(t, watched(backends()[0], func() {
			steps.Add(1)
			cancel()
		}))
		finished, taken := c.Run(ctx, c.args), steps.Swap(0)
		if c.Run(context.Background(), c.args); finished || 4*taken > steps.Load() {
			t.Errorf("%s took %d steps of %d after its context ended, and reported %v", c.Describe(), taken, steps.Load(), finished)
		}
	}
}

// watched returns a backend whose routines first call a function.
func watched(b *vec.Backend, before func()) *vec.Backend {
	twin := *b
	twin.Name += fmt.Sprint(" with watch ", watches.Add(1)) // so that it shares no routines
	twin.Load = func(programs []*vec.Program) ([]vec.Routine, error) {
		routines, err := b.Load(programs)
		for i, r := range routines {
			routines[i] = watchedRoutine{r, before}
		}
		return routines, err
	}
	return &twin
}

var watches atomic.Int64

type watchedRoutine struct {
	vec.Routine
	before func()
}

func (r watchedRoutine) Run(f *vec.Frame) {
	r.before()
	r.Routine.Run(f)
}

// TestCoresChange checks that a plan keeps to the workspace that it asked for when it had fewer cores.
func TestCoresChange(t *testing.T) {
	cores := runtime.GOMAXPROCS(1)
	c := problem{kernel.Fourier{Length: 1 << 15, Scale: 1}, dtype.Float32, 4, 1}.prepare(t, backends()[0])
	asked := c.Workspace()
	runtime.GOMAXPROCS(cores)
	if !c.Run(context.Background(), c.args) || c.Workspace() != asked || !bytes.HasSuffix(c.args[2].Host, guard) {
		t.Errorf("%s asked for %d bytes, and now uses %d", c.Describe(), asked, c.Workspace())
	}
}

func BenchmarkRoutine(b *testing.B) {
	for _, float := range []dtype.DType{dtype.Float32, dtype.Float64} {
		for _, size := range [][3]int{{1000, 64, 1}, {1000, 400, 1}, {1000, 1009, 1}, {1000, 1024, 1}, {250, 4096, 1}, {1, 1024, 1}, {1, 1024, 1024}, {1, 48000, 1}, {1, 1 << 20, 1}} {
			for kind, name := range []string{"fft", "rfft", "ifft", "irfft"} {
				p := problem{kernel.Fourier{Length: size[1], Real: kind&1 != 0, Inverse: kind&2 != 0, Scale: 1}, float, size[0], size[2]}
				b.Run(fmt.Sprintf("%v/%s/%dx%dx%d", float, name, size[0], size[1], size[2]), func(b *testing.B) {
					c := p.prepare(b, backends()[0])
					for b.Loop() {
						c.Run(context.Background(), c.args)
					}
				})
			}
		}
	}
}
