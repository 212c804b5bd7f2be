package split

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/lower/target"
)

// Fit returns about the longest chunk, up to most, for which need is at most the given
// bytes. If no chunk fits, it returns one that needs about as little as any.
//
// Each call of need costs a trace, so Fit extrapolates along the line through its last two
// tries, as the secant method does. Say that a chunk needs 1000 bytes and 10 more for each
// row, and that 2000 are free. Then 1000 rows need 11000, which suggests 181, rounded down
// to 176. Those need 2760, and the line through the two tries gives 100.
//
// Lengths are rounded down to five significant bits. Free memory is seldom the same twice,
// and this lets later calls reuse the traces.
func Fit(most int, bytes int64, need func(n int) (int64, error)) (int, error) {
	n, tooLong, tooLongNeeds := most, 0, int64(0)
	for {
		needed, err := need(n)
		if err == nil && needed <= bytes && tooLong > 0 {
			return grow(n, needed, tooLong, tooLongNeeds, bytes, need)
		} else if err != nil || needed <= bytes || n <= 1 {
			return n, err
		}
		guess := float64(n) * float64(bytes) / float64(needed)
		if tooLong > 0 {
			if tooLongNeeds-needed <= needed/64 && tooLong >= 2*n { // halving barely helped, so the rest is a fixed cost
				return n, nil
			}
			guess = float64(n) - float64(needed-bytes)*float64(tooLong-n)/float64(max(tooLongNeeds-needed, 1))
		}
		if guess < 1 {
			guess = float64(n) / 8
		}
		tooLong, tooLongNeeds, n = n, needed, roundDown(max(min(int(guess), n-1), 1))
	}
}

// grow searches between a length n that fits and one that is too long, until at least 7/8
// of the bytes are used. It is needed where memory grows faster than the length, which
// makes a linear guess fall short.
func grow(n int, needed int64, tooLong int, tooLongNeeds, bytes int64, need func(n int) (int64, error)) (int, error) {
	for needed < bytes-bytes/8 {
		// Fit a power law through the two points, but keep the guess away from both ends.
		least := float64(max(needed, 1))
		part := math.Log(float64(bytes)/least) / math.Log(float64(tooLongNeeds)/least)
		guess := roundDown(int(float64(n) * math.Pow(float64(tooLong)/float64(n), min(max(part, 0.25), 0.75))))
		if guess <= n {
			break
		}
		switch got, err := need(guess); {
		case err != nil:
			return 0, err
		case got <= bytes:
			n, needed = guess, got
		default:
			tooLong, tooLongNeeds = guess, got
		}
	}
	return n, nil
}

// roundDown keeps the five most significant bits of n.
func roundDown(n int) int {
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
	// Plan with the device's own costs and routines, as if it lacked nothing. A lack is reported when the function runs.
	t, own := target.Complete(), access.HAL.Target(d)
	t.Costs, t.Routines = own.Costs, slices.Concat(t.Routines, own.Routines)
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

// Need returns the bytes that the job takes in chunks of length n, each with the footprint
// f. The function copied says which arguments must be copied to the device, and kept says
// which results stay there.
func (j *Job) Need(n int, f Footprint, copied, kept func(i int) bool) int64 {
	need, several := f.Scratch, n < j.Length
	for i, chunk := range j.Chunk(n) {
		if copied(i) {
			need += chunk.Bytes()
		}
		if copied(i) && several && j.In[i] != graph.NoAxis { // the next chunk is fetched while this one runs
			need += chunk.Bytes()
		}
	}
	for slot, bytes := range f.Results {
		switch {
		case several && j.Mode != Concat: // a compensated sum has two words, and a step holds the old and the new
			bytes *= 4
		case several && kept(slot):
			bytes = int64(float64(bytes) * float64(j.Length) / float64(n))
		}
		need += bytes
	}
	return need
}
