package cpu

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/interp"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/plantest"
)

// This file makes kernels of graphs, and runs them through the driver and package naive.

type node = *graph.Node

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// backends returns those that this process can run.
func backends() (all []*vec.Backend) {
	for _, set := range instructionSets {
		if set.present && (set.backend == interp.Backend || native.Available()) {
			all = append(all, set.backend)
		}
	}
	return all
}

// onEachBackend runs a subtest for each instruction set, and skips those that this process cannot run.
func onEachBackend(t *testing.T, test func(*testing.T, *vec.Backend)) {
	for _, set := range instructionSets {
		t.Run(set.backend.Name, func(t *testing.T) {
			if !slices.Contains(backends(), set.backend) {
				t.Skip("this process cannot run it") // even under WEFT_TEST_NOSKIP, as no machine has every one
			}
			test(t, set.backend)
		})
	}
}

// builder is a graph with the contents of its inputs.
type builder struct {
	graph.Graph
	random *rand.Rand
	data   [][]byte
}

// filled adds an input whose buffer ends with the outermost elements of l.
func (b *builder) filled(l *layout.Layout, element func() dtype.Scalar) node {
	_, n := l.Extent()
	var data []byte
	for range n {
		data = binary.LittleEndian.AppendUint64(data, element().To(l.Type).Bits)[:len(data)+l.Type.Size()]
	}
	b.data = append(b.data, data)
	return b.Input(l)
}

// strided adds an input of whole numbers so small that floats add them exactly in any order.
func (b *builder) strided(t dtype.DType, shape layout.Shape, strides ...int64) node {
	return b.filled(layout.New(t, shape, strides), func() dtype.Scalar { return dtype.Int(b.random.Int64N(101) - 50) })
}

func (b *builder) input(t dtype.DType, shape ...int) node {
	return b.strided(t, shape, layout.Shape(shape).Strides()...)
}

// indices adds an input that starts with the given ones, and then stays within an axis.
func (b *builder) indices(n, length int, first ...int64) node {
	return b.filled(layout.Dense(dtype.Int64, layout.Shape{n}), func() dtype.Scalar {
		if len(first) == 0 {
			return dtype.Int(int64(b.random.IntN(2*length) - length))
		}
		i := first[0]
		first = first[1:]
		return dtype.Int(i)
	})
}

func (b *builder) number(t dtype.DType, v int) node { return b.Const(dtype.Int(int64(v)).To(t)) }

func (b *builder) do(op ops.Op, in ...node) node { return must(op.Apply(&b.Graph, in)) }

func (b *builder) reduce(op ops.Family[ops.ReduceAttrs], x node, axes ...int) node {
	return must(op.With(ops.ReduceAttrs{Axes: axes, KeepDims: true}).Apply(&b.Graph, []node{x}))
}

func (b *builder) take(x, indices node, axis int) node {
	return must(ops.Take.With(ops.AxisAttrs{Axis: axis}).Apply(&b.Graph, []node{x, indices}))
}

// centre takes three passes along an axis, as softmax does, but never rounds.
func (b *builder) centre(x node, axis int) node {
	x = b.do(ops.Sub, x, b.reduce(ops.Max, x, axis))
	return b.do(ops.Add, x, b.reduce(ops.Sum, x, axis))
}

// program is a sequence of kernels with the buffers that they start from.
type program struct {
	Steps     []step
	start     [][]byte
	offsets   []int64
	tolerance float64 // relative, for floats
}

// step is a kernel, and which of the program's buffers it is given.
type step struct {
	Kernel  *kernel.Kernel
	Buffers []int
}

// programOf returns the program of one kernel, whose strides are not negative. Element gives the contents of each buffer.
func programOf(k *kernel.Kernel, element func(buffer, i int) dtype.Scalar) *program {
	p := &program{Steps: []step{{k, layout.Span(0, len(k.Buffers))}}, start: make([][]byte, len(k.Buffers)), offsets: make([]int64, len(k.Buffers))}
	for _, a := range k.Accesses {
		if a.Buffer == kernel.NoBuffer {
			continue
		}
		t, data := k.Buffers[a.Buffer], &p.start[a.Buffer]
		_, n := layout.New(t, k.Dims, a.Strides).Extent()
		for i := len(*data) / t.Size(); i < int(n); i++ {
			*data = binary.LittleEndian.AppendUint64(*data, element(a.Buffer, i).To(t).Bits)[:len(*data)+t.Size()]
		}
	}
	return p
}

func newProgram(define func(*builder) node) *program {
	b := &builder{random: rand.New(rand.NewPCG(1, 2))}
	result := define(b)
	fused, p := plantest.Of(&b.Graph, []node{result}), &program{start: b.data}
	for _, s := range fused.Steps {
		p.Steps = append(p.Steps, step{s.Kernel, s.Buffers})
	}
	for _, in := range b.Inputs {
		first, _ := in.Layout().Extent()
		p.offsets = append(p.offsets, -first*int64(in.Type.Size()))
	}
	for _, home := range fused.Homes {
		size := home.Bytes()
		p.start, p.offsets = append(p.start, slices.Repeat([]byte{0xa5}, int(size))), append(p.offsets, 0)
	}
	return p
}

// buffers returns a copy of the starting buffers, in memory from alloc.
func (p *program) buffers(alloc func(int) []byte) (all [][]byte) {
	for _, data := range p.start {
		all = append(all, append(alloc(len(data))[:0], data...))
	}
	return all
}

// expected returns the buffers as package naive leaves them.
func (p *program) expected() [][]byte {
	all := p.buffers(pages.Aligned)
	for _, step := range p.Steps {
		var args []naive.Buffer
		for _, i := range step.Buffers {
			args = append(args, naive.Buffer{Data: all[i], Offset: p.offsets[i]})
		}
		_ = naive.Run(step.Kernel, args, nil) // a bad index is for the driver to report
	}
	return all
}

func (p *program) compile(b *vec.Backend) (code []*tunable) {
	for _, step := range p.Steps {
		code = append(code, must((&device{backend: b}).Compile(step.Kernel, driver.Request{})).(*tunable))
	}
	return code
}

// compileFor compiles the program for a described machine.
func (p *program) compileFor(b *vec.Backend, m plan.Machine) (code []*tunable) {
	for _, step := range p.Steps {
		code = append(code, must(compileFor(step.Kernel, b, m)))
	}
	return code
}

// strategiesOf returns the strategies that any stage of the code uses.
func strategiesOf(code ...*tunable) (all plan.Strategies) {
	for _, e := range code {
		for _, s := range e.stages {
			all |= s.Strategies
		}
	}
	return all
}

func wantStrategies(t *testing.T, got plan.Strategies, want ...plan.Strategy) {
	t.Helper()
	for _, s := range want {
		if !got.Has(s) {
			t.Errorf("%v is not among the strategies: %v", plan.Strategies(0).With(s), got)
		}
	}
}

// run returns the buffers as the driver leaves them.
func (p *program) run(ctx context.Context, code []*tunable, alloc func(int) []byte) ([][]byte, error) {
	all := p.buffers(alloc)
	return all, p.launch(ctx, code, all, alloc)
}

func (p *program) launch(ctx context.Context, code []*tunable, all [][]byte, alloc func(int) []byte) error {
	for s, step := range p.Steps {
		var args []driver.Region
		for _, i := range step.Buffers {
			args = append(args, driver.Region{Memory: driver.Memory{Host: all[i]}, Offset: p.offsets[i]})
		}
		if size := code[s].Workspace(); size > 0 {
			args = append(args, driver.Region{Memory: driver.Memory{Host: alloc(int(size))}})
		}
		if err := (stream{}).Launch(ctx, code[s], args, nil); err != nil {
			return err
		}
	}
	return nil
}

// check runs the code, and compares every buffer with what is wanted.
func (p *program) check(code []*tunable, alloc func(int) []byte, want [][]byte) error {
	got, err := p.run(context.Background(), code, alloc)
	if err != nil {
		return err
	}
	for s, step := range p.Steps {
		for arg, i := range step.Buffers {
			if err := compare(step.Kernel.Buffers[arg], got[i], want[i], p.tolerance); err != nil {
				return fmt.Errorf("kernel %d (%s), buffer %d: %w", s, code[s].Describe(), arg, err)
			}
		}
	}
	return nil
}

func compare(t dtype.DType, got, want []byte, tolerance float64) error {
	if slices.Equal(got, want) {
		return nil
	}
	for at := 0; at < len(want); at += t.Size() {
		x, y := dtype.Read(t, got[at:]), dtype.Read(t, want[at:])
		near := t.IsFloat() && math.Abs(x.Float()-y.Float()) <= tolerance*math.Abs(y.Float())
		if x != y && !near {
			return fmt.Errorf("element %d is %v, want %v", at/t.Size(), x, y)
		}
	}
	return nil
}

// spy is a routine whose calls go through a function.
type spy struct {
	vec.Routine
	run func(vec.Routine, *vec.Frame)
}

func (s spy) Run(f *vec.Frame) { s.run(s.Routine, f) }

// intercept returns a copy of the code that calls run in place of each routine.
func intercept(code []*tunable, run func(vec.Routine, *vec.Frame)) (copies []*tunable) {
	for _, e := range code {
		c := *e
		c.executable = new(*e.executable)
		c.routines = nil
		for _, r := range e.routines {
			c.routines = append(c.routines, spy{r, run})
		}
		copies = append(copies, &c)
	}
	return copies
}
