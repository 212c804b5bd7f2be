package conformance

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/sys/fault"
)

// numbers returns n whole numbers from low to high. If those are small, floats
// compute with them exactly, so results must match bit for bit in any order.
func (s suite) numbers(t dtype.DType, n int, low, high int64) (data []byte) {
	for range n {
		data = binary.LittleEndian.AppendUint64(data, dtype.Int(low+s.random.Int64N(high-low+1)).To(t).Bits)[:len(data)+t.Size()]
	}
	return data
}

func resultSize(k *kernel.Kernel) int64 {
	return int64(k.Footprint(&k.Accesses[k.Stores[0].Access]) * k.Buffers[len(k.Buffers)-1].Size())
}

// expected returns the result of k as package naive has it.
func expected(k *kernel.Kernel, params []uint64, inputs ...[]byte) []byte {
	var buffers []naive.Buffer
	result := make([]byte, resultSize(k))
	for _, data := range append(inputs, result) {
		buffers = append(buffers, naive.Buffer{Data: data})
	}
	_ = naive.Run(k, buffers, params) // which fails only for a bad index, and these are good
	return result
}

// prepare returns the script that launches k on the caller's buffers, with a new one for the result.
func (s suite) prepare(k *kernel.Kernel) *driver.Script {
	s.Helper()
	s.ok(k.Check())
	e, err := access.HAL.Compile(s.device, k, driver.Request{})
	s.ok(err)
	if e.Describe() == "" {
		s.Errorf("kernel %s has no description", k.Name)
	}
	sizes := []int64{resultSize(k)}
	if e.Workspace() > 0 {
		sizes = append(sizes, e.Workspace())
	}
	l := driver.Launch{Executable: e, Event: event.Event{Kind: event.Kernel, Name: k.Name}}
	for slot := range len(k.Buffers) - 1 + len(sizes) {
		l.Args = append(l.Args, driver.Arg{Slot: slot})
	}
	for p := range k.Params {
		l.Params = append(l.Params, p)
	}
	return &driver.Script{Launches: []driver.Launch{l}, Sizes: sizes, Results: 1}
}

// outcome is what Dispatch returns.
type outcome struct {
	done *hal.Semaphore
	err  error
}

func (o outcome) wait(s suite) error {
	if o.done == nil {
		return o.err
	}
	return s.wait(o.done)
}

func (s suite) dispatch(q *hal.Queue, script *driver.Script, after *hal.Semaphore, params []uint64, args ...access.Binding) (*hal.Buffer, outcome) {
	table := slices.Concat(args, make([]access.Binding, len(script.Sizes)))
	done, err := access.HAL.Dispatch(s.ctx, q, script, table, params, first(after))
	if err != nil {
		return nil, outcome{err: err}
	}
	s.Cleanup(table[len(args)].Buffer.Release)
	return table[len(args)].Buffer, outcome{done: done}
}

// compare runs k with each set of parameters, on inputs of n elements that start at odd ones of their buffers.
func (s suite) compare(k *kernel.Kernel, n int, params ...[]uint64) {
	s.Helper()
	var inputs [][]byte
	var args []access.Binding
	for i, t := range k.Buffers[:len(k.Buffers)-1] {
		skip := 2*i + 1
		data := s.numbers(t, skip+n, -9, 9)
		inputs = append(inputs, data[skip*t.Size():])
		args = append(args, access.Binding{Buffer: s.upload(data), Offset: int64(skip * t.Size())})
	}
	script := s.prepare(k)
	for _, p := range params {
		result, done := s.dispatch(s.device.Queue(), script, nil, p, args...)
		s.ok(done.wait(s))
		s.holds(fmt.Sprintf("%s of %v over %v with %x", k.Name, k.Buffers[0], k.Dims, p), result, expected(k, p, inputs...))
	}
}

func (s suite) elementwise() {
	for _, t := range s.device.DTypes() {
		s.compare(scaleKernel(t), length, []uint64{dtype.Int(-3).To(t).Bits}, []uint64{0})
	}
	s.compare(stridedKernel(), rows*columns, nil)
}

func (s suite) reductions() {
	for _, k := range []*kernel.Kernel{
		foldKernel(kernel.Add, dtype.Float32, rows, columns, columns, 1),
		foldKernel(kernel.Add, dtype.Int64, columns, rows, 1, columns),
		foldKernel(kernel.Min, dtype.Int32, length, 3, 3, 1),
		foldKernel(kernel.Max, dtype.Float64, rows, 5, 5, 1),
		sumKernel(), centreKernel(), paddedKernel(),
	} {
		if outer, inner := k.Points(); s.device.Supports(k.Buffers[0]) {
			s.compare(k, outer*inner, nil)
		}
	}
}

// scripts passes a value through a script's own buffer, after a batch on another queue.
func (s suite) scripts() {
	k := scaleKernel(dtype.Int32)
	single := s.prepare(k)
	const input, output, middle, offset = 0, 1, 2, 12
	launch := func(param int, args ...driver.Arg) driver.Launch {
		l := single.Launches[0]
		if l.Args, l.Params = args, []int{param}; len(single.Sizes) > 1 {
			l.Args = append(l.Args, driver.Arg{Slot: middle + 1})
		}
		return l
	}
	script := &driver.Script{Results: 1, Sizes: slices.Insert(single.Sizes, 1, pooled), Launches: []driver.Launch{
		launch(1, driver.Arg{Slot: input}, driver.Arg{Slot: middle, Offset: offset}),
		launch(0, driver.Arg{Slot: middle, Offset: offset}, driver.Arg{Slot: output}),
	}}
	data := s.numbers(dtype.Int32, length, -99, 99)
	x, start := s.upload(make([]byte, len(data))), new(hal.Semaphore)
	written := s.submit(s.newQueue(), start, hal.Copy(x, 0, s.upload(data), 0, x.Size()))
	params := []uint64{2, 6}
	result, done := s.dispatch(s.device.Queue(), script, written, params, access.Binding{Buffer: x})
	clear(params) // which are the caller's again
	s.ok(start.Signal(1))
	s.ok(done.wait(s))
	s.holds("two launches", result, expected(k, []uint64{2}, expected(k, []uint64{6}, data)))

	var cancel context.CancelFunc
	s.ctx, cancel = context.WithCancel(s.ctx)
	cancel()
	_, done = s.dispatch(s.device.Queue(), script, nil, params, access.Binding{Buffer: x})
	s.fails("a cancelled dispatch", done.err, context.Canceled)
}

// gather queues a launch with a bad index between two good ones, and after each a launch
// that depends on it. Only the bad launch and its dependant may fail.
func (s suite) gather() {
	k, next, q := gatherKernel(), scaleKernel(dtype.Int32), s.device.Queue()
	gather, scale := s.prepare(k), s.prepare(next)
	table, good := s.numbers(dtype.Int32, columns, -99, 99), s.numbers(dtype.Int64, length, 0, columns-1)
	want, source := expected(next, []uint64{2}, expected(k, nil, good, table)), access.Binding{Buffer: s.upload(table)}
	for _, index := range []int64{columns, -columns - 1, 1 << 40} {
		bad := slices.Clone(good)
		binary.LittleEndian.PutUint64(bad[8*s.random.IntN(length):], uint64(index))
		_, alone := s.dispatch(q, gather, nil, nil, access.Binding{Buffer: s.upload(bad)}, source)
		err := alone.wait(s)
		s.fails("a bad index", err, hal.ErrIndex)
		if named := fault.BadIndex(index, columns).Error(); !strings.Contains(fmt.Sprint(err), named) {
			s.Errorf("a bad index gives %q, want %q", err, named)
		}

		start := new(hal.Semaphore)
		var results [3]*hal.Buffer
		var outcomes [3]outcome
		for i, indices := range [][]byte{good, bad, good} {
			taken, o := s.dispatch(q, gather, start, nil, access.Binding{Buffer: s.upload(indices)}, source)
			if s.ok(o.err); index < 0 && i == 0 { // so that some dependants come late
				s.ok(start.Signal(1))
			}
			results[i], outcomes[i] = s.dispatch(q, scale, o.done, []uint64{2}, access.Binding{Buffer: taken})
		}
		s.ok(start.Signal(2))
		s.fails("what depends on a bad index", outcomes[1].wait(s), hal.ErrIndex)
		for _, i := range []int{0, 2} {
			s.ok(outcomes[i].wait(s))
			s.holds("a gather beside a bad one", results[i], want)
		}
	}
	s.ok(s.device.WaitIdle(s.ctx))
}
