package tune

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// inputPattern draws the elements of a scratch input.
type inputPattern func(*rand.Rand) float64

// Small whole numbers of both signs keep a sum exact, so that one missing term shows.
// Positive numbers suit functions such as log. The last two patterns are for kernels that
// use an input to index a short axis.
func signedWhole(r *rand.Rand) float64 { return float64((1 + r.IntN(3)) * (2*r.IntN(2) - 1)) }
func positive(r *rand.Rand) float64    { return 0.5 + 2*r.Float64() }
func zeroOrOne(r *rand.Rand) float64   { return float64(r.IntN(2)) }
func zero(*rand.Rand) float64          { return 0 }

// fill draws the inputs from a pattern, and fills the outputs with a marker that shows
// where nothing was written.
func (b *bench) fill(c inputPattern) (err error) {
	const period, unwritten = 8191, 0x3f // an input repeats with a prime period, so that its rows differ
	for i, t := range b.Kernel.Buffers {
		buffer := b.trial[i].Buffer
		if b.written[i] {
			for _, buffer := range []*hal.Buffer{buffer, b.expected[i].Buffer} {
				err = cmp.Or(err, buffer.Fill(b.ctx, 0, buffer.Size(), []byte{unwritten}))
			}
			continue
		}
		r, size := rand.New(rand.NewPCG(uint64(i), 0)), buffer.Size()
		var data []byte
		for len(data) < int(min(size, period*int64(t.Size()))) {
			data = binary.LittleEndian.AppendUint64(data, dtype.Float(c(r)).To(t).Bits)[:len(data)+t.Size()]
		}
		err = cmp.Or(err, buffer.Write(b.ctx, 0, data))
		for done := int64(len(data)); done < size; done *= 2 {
			err = cmp.Or(err, buffer.CopyFrom(b.ctx, done, buffer, 0, min(done, size-done)))
		}
	}
	return err
}

// agrees reports whether e gives the same results as the default, on each input pattern.
func (b *bench) agrees(e driver.Executable) (bool, error) {
	for _, c := range b.patterns {
		if err := cmp.Or(b.fill(c), b.run(b.byDefault, b.expected, 1), b.run(e, b.trial, 1)); err != nil {
			return false, err
		}
		for i, written := range b.written {
			if !written {
				continue
			}
			if same, err := b.compare(i); !same {
				return false, err
			}
		}
	}
	return true, nil
}

// compare reports whether an output has the same bits as the default's. If the kernel has a
// reduction that rounds, a different order of its terms may change the result, so floats
// may differ by a tolerance relative to the largest result.
func (b *bench) compare(output int) (bool, error) {
	const chunk = 1 << 20
	t, size := b.Kernel.Buffers[output], b.trial[output].Buffer.Size()
	got, want := make([]byte, min(size, chunk)), make([]byte, min(size, chunk))
	for at := int64(0); at < size; at += chunk {
		got, want = got[:min(size-at, chunk)], want[:min(size-at, chunk)]
		if err := cmp.Or(b.trial[output].Buffer.Read(b.ctx, at, got), b.expected[output].Buffer.Read(b.ctx, at, want)); err != nil {
			return false, err
		}
		if !bytes.Equal(got, want) && (!t.IsFloat() || !near(t, got, want, b.tolerance(t))) {
			return false, nil
		}
	}
	return true, nil
}

func (b *bench) tolerance(t dtype.DType) float64 {
	switch {
	case !slices.ContainsFunc(b.Kernel.Reductions, func(r kernel.Reduction) bool { return !r.Reducer.Exact }):
		return 0
	case t == dtype.Float16:
		return 0x1p-10
	case t == dtype.BFloat16:
		return 0x1p-7
	case t == dtype.Float32:
		return 128 * 0x1p-23
	}
	return 128 * 0x1p-52
}

func near(t dtype.DType, got, want []byte, tolerance float64) bool {
	var greatest, furthest float64
	for i := 0; i < len(got); i += t.Size() {
		x, y := dtype.Read(t, got[i:]).Float(), dtype.Read(t, want[i:]).Float()
		if !math.IsInf(y, 0) && !math.IsNaN(y) {
			greatest = max(greatest, math.Abs(y))
		}
		if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
			furthest = max(furthest, math.Abs(x-y))
		}
	}
	return furthest <= tolerance*greatest
}
