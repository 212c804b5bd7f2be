package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// scan has the attributes of a Scan. Its body takes the carries and a slice of each input that is scanned.
// It gives the next carries, and the values to stack.
type scan struct {
	body                    *convert.Graph
	carries                 int
	inAxes, outAxes         []int
	inReversed, outReversed []int
}

func bindScan(n *node) convert.Func {
	n.Require("num_scan_inputs")
	s, scanned, first := scan{body: n.Graph("body")}, n.Int("num_scan_inputs", 0), 0
	if n.Opset == 8 {
		first = 1
	}
	s.carries = n.Inputs() - first - scanned
	stacks := len(s.body.Outputs) - s.carries
	if scanned < 1 || s.carries < 0 || len(s.body.Inputs) != s.carries+scanned || stacks < 0 || n.Listed() > len(s.body.Outputs) {
		n.Failf("it scans %d of %d inputs, but its body has %d inputs and %d outputs", scanned, n.Inputs()-first, len(s.body.Inputs), len(s.body.Outputs))
	}
	list := func(name string, count int) []int {
		stated := n.Ints(name)
		if len(stated) == 0 {
			return make([]int, count)
		} else if len(stated) != count {
			n.Failf("%s has %d values, where %d are needed", name, len(stated), count)
		}
		return stated
	}
	if n.Opset == 8 {
		s.inReversed, s.inAxes, s.outReversed, s.outAxes = list("directions", scanned), make([]int, scanned), make([]int, stacks), make([]int, stacks)
		return s.batched
	}
	s.inReversed, s.inAxes = list("scan_input_directions", scanned), list("scan_input_axes", scanned)
	s.outReversed, s.outAxes = list("scan_output_directions", stacks), list("scan_output_axes", stacks)
	return func(c *call) {
		c.Traced()
		c.Return(s.apply(c, arraysOf(c, c.Values(0)))...)
	}
}

func (s scan) apply(c *call, in []*array) []*array {
	init, xs := in[:s.carries], in[s.carries:]
	for i, x := range xs {
		if xs[i] = x.MoveAxis(s.inAxes[i], 0); s.inReversed[i] != 0 {
			xs[i] = xs[i].Flip(0)
		}
		if convert.Of(xs[i]); xs[i].Dim(0) != xs[0].Dim(0) {
			c.Failf(weft.ErrShape, "the inputs that it scans have %d and %d steps", xs[0].Dim(0), xs[i].Dim(0))
		}
	}
	out := arraysOf(c, either(c, func() []*value { return s.compiled(c, init, xs) }, func() []*value { return s.unrolled(c, init, xs) }))
	for i, ys := range out[s.carries:] {
		if s.outReversed[i] != 0 {
			ys = ys.Flip(0)
		}
		out[s.carries+i] = ys.MoveAxis(0, s.outAxes[i])
	}
	return out
}

func (s scan) compiled(c *call, init, xs []*array) []*value {
	attempt := &nested{call: c}
	body := attempt.body(len(s.body.Outputs), func(in []*value) []*value { return run(c, s.body, in...) })
	final, ys := weft.Scan(func(carry, x []*array) (next, y []*array) {
		out := body(slices.Concat(carry, x)...)
		return out[:s.carries], out[s.carries:]
	}, init, xs, weft.ScanConfig{})
	return attempt.results(slices.Concat(final, ys))
}

func (s scan) unrolled(c *call, init, xs []*array) []*value {
	carries, stacks := valuesOf(init), make([][]*value, len(s.outAxes))
	for i := range xs[0].Dim(0) {
		checkUnrolled(c, i)
		for _, x := range xs {
			carries = append(carries, convert.Argument(x.Slice(weft.At(i))))
		}
		out := run(c, s.body, carries...)
		for j, y := range out[s.carries:] {
			stacks[j] = append(stacks[j], y)
		}
		carries = out[:s.carries]
	}
	for _, stack := range stacks {
		carries = append(carries, stacked(c, stack, s.body, len(carries)))
	}
	return carries
}

// batched is the Scan of opset 8. Every array has a first axis for the batch, and the first input may give each
// member a number of steps of its own. Its stacks are padded with zeros.
func (s scan) batched(c *call) {
	c.Traced()
	in, lengths := arraysOf(c, c.Values(1)), c.Ints(0)
	batch, steps := in[s.carries].Dim(0), in[s.carries].Dim(1)
	if lengths == nil {
		lengths = slices.Repeat([]int{steps}, min(batch, maxUnrolled+1))
	}
	if batch == 0 || slices.ContainsFunc(in, func(x *array) bool { return x.Dim(0) != batch }) ||
		slices.ContainsFunc(lengths, func(n int) bool { return n < 0 || n > steps }) || len(lengths) != min(batch, maxUnrolled+1) {
		c.Failf(weft.ErrShape, "its inputs must have one batch size above 0, and a length of at most %d for each member", steps)
	}
	results := make([][]*array, len(s.body.Outputs))
	for member, n := range lengths {
		checkUnrolled(c, member)
		own := make([]*array, len(in))
		for i, x := range in {
			if own[i] = x.Slice(weft.At(member)); i >= s.carries {
				own[i] = own[i].Slice(weft.Until(n))
			}
		}
		for i, y := range s.apply(c, own) {
			if i >= s.carries {
				y = convert.Resize(y, 0, steps)
			}
			results[i] = append(results[i], y)
		}
	}
	for _, members := range results {
		c.Return(weft.Stack(0, members...))
	}
}
