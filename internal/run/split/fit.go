package split

import (
	"context"
	"math"
	"math/bits"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/lower/target"
)

// Fit returns the longest chunk, up to most, that needs no more than some bytes. If
// none fits, it is one that needs about as little as any.
//
// Each length that it asks about costs a trace, so it follows the line through the
// last two, and keeps only a length's leading bits: free memory is seldom the same twice.
func Fit(most int, bytes int64, need func(n int) (int64, error)) (int, error) {
	n, longer, more := most, 0, int64(0)
	for {
		needed, err := need(n)
		if err == nil && needed <= bytes && longer > 0 {
			return lengthen(n, needed, longer, more, bytes, need)
		} else if err != nil || needed <= bytes || n <= 1 {
			return n, err
		}
		guess := float64(n) * float64(bytes) / float64(needed)
		if longer > 0 {
			if more-needed <= needed/64 && longer >= 2*n { // what is left does not depend on the chunk
				return n, nil
			}
			guess = float64(n) - float64(needed-bytes)*float64(longer-n)/float64(max(more-needed, 1))
		}
		if guess < 1 {
			guess = float64(n) / 8
		}
		longer, more, n = n, needed, leading(max(min(int(guess), n-1), 1))
	}
}

// lengthen searches between a length that fits and one that does not, for as long as
// much is left unused. That is so where the need grows faster than the length.
func lengthen(n int, needed int64, longer int, more, bytes int64, need func(n int) (int64, error)) (int, error) {
	for needed < bytes-bytes/8 {
		// The guess follows the power law through the two.
		least := float64(max(needed, 1))
		part := math.Log(float64(bytes)/least) / math.Log(float64(more)/least)
		guess := leading(int(float64(n) * math.Pow(float64(longer)/float64(n), min(max(part, 0.25), 0.75))))
		if guess <= n {
			break
		}
		switch got, err := need(guess); {
		case err != nil:
			return 0, err
		case got <= bytes:
			n, needed = guess, got
		default:
			longer, more = guess, got
		}
	}
	return n, nil
}

// leading rounds n down to its first few bits.
func leading(n int) int {
	const precision = 5
	spare := max(bits.Len(uint(n))-precision, 0)
	return n >> spare << spare
}

// Footprint is the memory that a call on one chunk takes, apart from its arguments.
type Footprint struct {
	Scratch int64
	Results []int64
}

// Measure plans a function to find its footprint on a device. It takes any constants for arguments.
func Measure(ctx context.Context, body graph.Body, d *hal.Device) (Footprint, error) {
	t := target.Complete() // what the device lacks is reported when the function runs
	t.Costs = access.HAL.Target(d).Costs
	compiled, err := pipeline.Compile(ctx, pipeline.Function{Body: body}, t)
	if err != nil {
		return Footprint{}, err
	}
	f := Footprint{Scratch: compiled.Plan.Scratch()}
	for _, out := range body.Outputs {
		f.Results = append(f.Results, layout.Dense(out.Type, out.Shape).Bytes())
	}
	return f, nil
}

// Need returns the bytes that the job takes in chunks of n that have some footprint.
// Copied tells which arguments are not on the device, and kept which results stay there.
func (j *Job) Need(n int, f Footprint, copied, kept func(i int) bool) int64 {
	need, several := f.Scratch, n < j.Length
	for i, chunk := range j.Chunk(n) {
		if copied(i) {
			need += chunk.Bytes()
		}
		if copied(i) && several && j.In[i] != graph.NoAxis { // the next is on its way
			need += chunk.Bytes()
		}
	}
	for slot, bytes := range f.Results {
		switch {
		case several && j.Mode != Concat: // a sum and its rounding, before and after
			bytes *= 4
		case several && kept(slot):
			bytes = int64(float64(bytes) * float64(j.Length) / float64(n))
		}
		need += bytes
	}
	return need
}
