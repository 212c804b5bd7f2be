package vectors

import (
	"encoding/binary"
	"math"

	"github.com/weft/weft/internal/ir/dtype"
)

// exact computes, in float64, the true results of the few cases whose recorded results are
// wrong by more than their own tolerance. The recorded cosh and sinh are several ULP out.
// The recorded running sum was rounded to bfloat16 at each step, whereas weft accumulates
// in float32.
var exact = map[string]func(x tensor, i int) float64{
	"cosh_float32_20_20_chlo": func(x tensor, i int) float64 { return math.Cosh(x.at(i).Float()) },
	"sinh_float32_20_20_chlo": func(x tensor, i int) float64 { return math.Sinh(x.at(i).Float()) },
	"cumsum_bfloat16_8_9": func(x tensor, i int) (sum float64) {
		for ; i >= 0; i -= x.shape[1] {
			sum += x.at(i).Float()
		}
		return sum
	},
}

// correct puts the true results in place of the recorded ones, and counts those that would have failed.
func (c *testCase) correct(result func(x tensor, i int) float64) (wrong int) {
	out := &c.Outputs[0]
	var data []byte
	for i := range out.size() {
		v := dtype.Float(result(c.Inputs[0], i)).To(out.dtype)
		if !passes(c.Check, v, out.at(i)) {
			wrong++
		}
		data = append(data, binary.LittleEndian.AppendUint64(nil, v.Bits)[:out.dtype.Size()]...)
	}
	out.data, c.Check = data, "expect_close"
	return wrong
}
