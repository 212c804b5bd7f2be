package gputest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/ir/naive"
)

// Contractions checks the product template against the reference evaluator. Its
// kernels are written by hand, so they do not depend on what the fuser joins. None
// of them suits a BLAS library.
func Contractions(t *testing.T, d *hal.Device) {
	for _, k := range []*kernel.Kernel{convolution(), narrowProduct()} {
		t.Run(k.Name, func(t *testing.T) {
			e, err := access.HAL.Compile(d, k, driver.Request{})
			succeeds(t, k.Check(), err)
			if listing := e.(interface{ Listing() string }).Listing(); !strings.Contains(e.Describe(), "in blocks of") || !strings.Contains(listing, "void stage0(") {
				t.Fatalf("the kernel runs as %s:\n%s", e.Describe(), listing)
			}
			buffers := randomBuffers(k)
			got := launch(t, d, e, buffers)
			if naive.Run(k, buffers, nil) != nil || !bytes.Equal(got, buffers[2].Data) {
				t.Errorf("the results differ from the reference's, with %s for\n%v", e.Describe(), k)
			}
		})
	}
}

// convolution slides 9 filters of 2×3×3 over an image of 2×5×37. The image's prologue
// scales it and blanks its last columns, and the filters' prologue dequantises them.
func convolution() *kernel.Kernel {
	k := &kernel.Kernel{Name: "convolution", Dims: []int{9, 3, 35, 2, 3, 3}, Outer: 3} // filter, y, x; channel, dy, dx
	var b kernel.Builder
	float := func(x float64) kernel.Value { return b.Const(dtype.Float(x).To(dtype.Float32)) }
	image := load(k, &b, dtype.Float32, 0, 37, 1, 5*37, 37, 1)
	x := k.AddAccess(kernel.Access{Buffer: kernel.NoBuffer, Strides: []int64{0, 0, 1, 0, 0, 1}})
	inside := b.Apply(kernel.Lt, b.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int64, Imm: uint64(x)}), b.Const(dtype.Int(35)))
	image = b.Apply(kernel.Select, inside, b.Apply(kernel.Mul, image, float(3)), float(0))
	filters := b.Apply(kernel.Mul, b.Typed(kernel.Cast, dtype.Float32, load(k, &b, dtype.Int8, 18, 0, 0, 9, 3, 1)), float(0.25))
	return storeSums(k, &b, b.Apply(kernel.Mul, image, filters))
}

// narrowProduct multiplies int8 by int8 into int32, over two depth dimensions that
// the operands hold in opposite orders. The batch lies between the rows and the columns.
func narrowProduct() *kernel.Kernel {
	k := &kernel.Kernel{Name: "int8", Dims: []int{33, 2, 10, 5, 7}, Outer: 3}
	var b kernel.Builder
	left := b.Typed(kernel.Cast, dtype.Int32, load(k, &b, dtype.Int8, 70, 35, 0, 7, 1))
	right := b.Typed(kernel.Cast, dtype.Int32, load(k, &b, dtype.Int8, 0, 350, 1, 10, 50))
	return storeSums(k, &b, b.Apply(kernel.Mul, left, right))
}

// load adds a buffer to k, and reads it with the given strides.
func load(k *kernel.Kernel, b *kernel.Builder, t dtype.DType, strides ...int64) kernel.Value {
	a := k.AddAccess(kernel.Access{Buffer: len(k.Buffers), Strides: strides})
	k.Buffers = append(k.Buffers, t)
	return b.Emit(kernel.Instr{Op: kernel.Load, Type: t, Imm: uint64(a)})
}

// storeSums ends k with a dense store of the sums of a term.
func storeSums(k *kernel.Kernel, b *kernel.Builder, term kernel.Value) *kernel.Kernel {
	t := b.Type(term)
	strides := append(layout.Shape(k.Dims[:k.Outer]).Strides(), make([]int64, len(k.Dims)-k.Outer)...)
	k.Reductions = []kernel.Reduction{{Reducer: kernel.Fold(kernel.Add, t), Inputs: []kernel.Value{term}}}
	k.Stores = []kernel.Store{{Access: k.AddAccess(kernel.Access{Buffer: len(k.Buffers), Strides: strides}), Value: b.Reduced(t, 0, 0)}}
	k.Buffers, k.Body = append(k.Buffers, t), b.Body
	return k
}

// randomBuffers fills each of k's buffers, as far as its access reaches, with
// whole numbers in the range of int8. Floats then sum them exactly in any order.
func randomBuffers(k *kernel.Kernel) []naive.Buffer {
	r, buffers := rand.New(rand.NewPCG(3, 4)), make([]naive.Buffer, len(k.Buffers))
	for _, a := range k.Accesses {
		if a.Buffer == kernel.NoBuffer {
			continue
		}
		t := k.Buffers[a.Buffer]
		_, n := layout.New(t, k.Dims, slices.Clone(a.Strides)).Extent()
		var data []byte
		for range n {
			data = append(data, binary.LittleEndian.AppendUint64(nil, dtype.Int(r.Int64N(256)-128).To(t).Bits)[:t.Size()]...)
		}
		buffers[a.Buffer].Data = data
	}
	return buffers
}

// launch runs an executable on copies of some buffers, and returns what the last then holds.
func launch(t *testing.T, d *hal.Device, e driver.Executable, buffers []naive.Buffer) []byte {
	var table []access.Binding
	l := driver.Launch{Executable: e}
	for slot, host := range buffers {
		b, err := d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: int64(len(host.Data))})
		succeeds(t, err)
		defer b.Release()
		succeeds(t, b.Write(t.Context(), 0, host.Data))
		table, l.Args = append(table, access.Binding{Buffer: b}), append(l.Args, driver.Arg{Slot: slot})
	}
	_, err := access.HAL.Dispatch(t.Context(), d.Queue(), &driver.Script{Launches: []driver.Launch{l}}, table, nil, nil)
	last := len(buffers) - 1
	result := make([]byte, len(buffers[last].Data))
	succeeds(t, err, d.WaitIdle(t.Context()), table[last].Buffer.Read(t.Context(), 0, result))
	return result
}

func succeeds(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
