package wefttest

import "github.com/weft/weft"

// UnrolledScan is [weft.Scan] as a Go loop, for at least one step.
func UnrolledScan(f func(carry, x []*weft.Array) (next, y []*weft.Array), carry, xs []*weft.Array, c weft.ScanConfig) (final, ys []*weft.Array) {
	if len(xs) > 0 {
		c.Length = xs[0].Shape()[0]
	}
	steps := make([][]*weft.Array, c.Length)
	for i := range c.Length {
		if c.Reverse {
			i = c.Length - 1 - i
		}
		var x []*weft.Array
		for _, all := range xs {
			x = append(x, all.Slice(weft.At(i)))
		}
		carry, steps[i] = f(carry, x)
	}
	for j := range steps[0] {
		var parts []*weft.Array
		for _, y := range steps {
			parts = append(parts, y[j])
		}
		ys = append(ys, weft.Stack(0, parts...))
	}
	return carry, ys
}
