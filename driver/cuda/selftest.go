package cuda

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// selfTest checks that a GPU can upload, compile, reduce and download. It uses a temporary
// device, so that an idle GPU is left without a context.
func selfTest(h hardware) (err error) {
	const n, word = 1000, 4
	d := newDevice(h)
	defer func() { err = errors.Join(err, d.Close()) }()
	sum, err := d.Compile(sumKernel(n), driver.Request{})
	if err != nil {
		return err
	}
	const result, workspace = n * word, n*word + 16
	memory, err := d.Alloc(workspace+sum.Workspace(), false)
	if err != nil {
		return err
	}
	defer d.Free(memory)
	opened, err := d.NewStream()
	if err != nil {
		return err
	}
	s := opened.(*stream)
	defer func() { err = errors.Join(err, s.Close()) }()

	data := make([]byte, result+word)
	for i := range n {
		binary.LittleEndian.PutUint32(data[i*word:], uint32(2*i+1))
	}
	regions := []driver.Region{{Memory: memory}, {Memory: memory, Offset: result}, {Memory: memory, Offset: workspace}}
	got := make([]byte, word)
	err = cmp.Or(s.Write(regions[0], data), s.Launch(context.Background(), sum, regions, nil), s.Read(got, regions[1]), s.Flush()())
	if total := binary.LittleEndian.Uint32(got); err == nil && total != n*n {
		err = fmt.Errorf("it summed the first %d odd numbers to %d", n, total)
	}
	return err
}

func sumKernel(n int) *kernel.Kernel {
	var b kernel.Builder
	x := b.Emit(kernel.Instr{Op: kernel.Load, Type: dtype.Uint32})
	total := b.Reduced(dtype.Uint32, 0, 0)
	return &kernel.Kernel{
		Name: "self-test", Dims: []int{n}, Buffers: []dtype.DType{dtype.Uint32, dtype.Uint32}, Body: b.Body,
		Accesses:   []kernel.Access{{Buffer: 0, Strides: []int64{1}}, {Buffer: 1, Strides: []int64{0}}},
		Reductions: []kernel.Reduction{{Reducer: kernel.Fold(kernel.Add, dtype.Uint32), Inputs: []kernel.Value{x}}},
		Stores:     []kernel.Store{{Access: 1, Value: total}},
	}
}
