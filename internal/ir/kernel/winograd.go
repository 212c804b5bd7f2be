package kernel

import "github.com/weft/weft/internal/ir/dtype"

// Winograd offers a driver a cheaper way to compute a float32 convolution with 3×3 filters and strides of 1. A square
// of Tile×Tile results comes from a square of (Tile+2)² elements of the image, with only that many products for each channel:
//
//	results = Results(sum over channels of Image(square) × Filter(taps))
//
// That is 36 products in place of 144 for a Tile of 4, and 16 in place of 36 for a Tile of 2. Each of the three
// transforms is linear, and is applied along the columns and then along the rows. The algorithm is Winograd's
// F(m×m, 3×3), and takes its matrices from polynomial interpolation at 0, infinity and some pairs ±p.
//
// The kernel's body stays the plain convolution. A driver that takes the offer must compute that body instead
// if any sum is not finite, because the transforms spread an infinity or a NaN over the whole square.
type Winograd struct {
	// Tile is 2 or 4, or 0 if there is no offer.
	Tile int
	// The filters are in Buffer, in panels: [other dimensions][depth][width]. The driver transforms them as it goes.
	Buffer int
}

// Side returns that of a transformed square.
func (w Winograd) Side() int { return w.Tile + 2 }

// points returns the positive points of interpolation. Those for a tile of 4 lie nearer
// to 1 than the usual 1 and 2, which makes the error smaller, and their powers are exact in float32.
func (w Winograd) points() []float64 {
	if w.Tile == 2 {
		return []float64{1}
	}
	return []float64{0.625, 1.5}
}

// vanishing returns the coefficients, from the constant up, of the product of z - p² over all points but one.
func (w Winograd) vanishing(but float64) []float64 {
	product := []float64{1}
	for _, p := range w.points() {
		if p != but {
			product = append([]float64{0}, product...)
			for i := range len(product) - 1 {
				product[i] -= p * p * product[i+1]
			}
		}
	}
	return product
}

// Image transforms a square of Side×Side elements, in row-major order.
func (w Winograd) Image(b *Builder, square []Value) []Value {
	return separable(square, w.Side(), func(d []Value) []Value {
		alternate := func(first int, weights []float64) Value { // the last weight is 1
			sum := d[first+2*(len(weights)-1)]
			for i, weight := range weights[:len(weights)-1] {
				sum = b.addScaled(sum, weight, d[first+2*i])
			}
			return sum
		}
		line := []Value{alternate(0, w.vanishing(0))}
		for _, p := range w.points() {
			even, odd := alternate(2, w.vanishing(p)), alternate(1, w.vanishing(p))
			line = append(line, b.addScaled(even, p, odd), b.addScaled(even, -p, odd))
		}
		return append(line, alternate(1, w.vanishing(0)))
	})
}

// Filter transforms 3×3 taps to a square of Side×Side.
func (w Winograd) Filter(b *Builder, taps []Value) []Value {
	return separable(taps, 3, func(g []Value) []Value {
		over := func(v Value, divisor float64) Value {
			return b.Apply(Mul, v, b.Const(dtype.Float(1/divisor).To(b.Type(v))))
		}
		line := []Value{over(g[0], w.vanishing(0)[0])}
		for _, p := range w.points() {
			divisor := 2 * p * p
			for _, q := range w.points() {
				if q != p {
					divisor *= p*p - q*q
				}
			}
			even := b.addScaled(g[0], p*p, g[2])
			line = append(line, over(b.addScaled(even, p, g[1]), divisor), over(b.addScaled(even, -p, g[1]), divisor))
		}
		return append(line, g[2])
	})
}

// Results transforms a square of Side×Side sums to one of Tile×Tile results.
func (w Winograd) Results(b *Builder, sums []Value) []Value {
	return separable(sums, w.Side(), func(m []Value) []Value {
		line := make([]Value, w.Tile)
		line[0], line[w.Tile-1] = m[0], m[len(m)-1]
		for i, p := range w.points() {
			parts := [2]Value{b.Apply(Add, m[1+2*i], m[2+2*i]), b.Apply(Sub, m[1+2*i], m[2+2*i])}
			for j, power := 0, 1.0; j < w.Tile; j, power = j+1, power*p {
				line[j] = b.addScaled(line[j], power, parts[j%2])
			}
		}
		return line
	})
}

// separable applies a transform to each column of an n×n square, and then to each row of the result.
func separable(square []Value, n int, transform func([]Value) []Value) (result []Value) {
	columns, line := make([][]Value, n), make([]Value, n)
	for j := range columns {
		for i := range line {
			line[i] = square[i*n+j]
		}
		columns[j] = transform(line)
	}
	for i := range columns[0] {
		for j := range line {
			line[j] = columns[j][i]
		}
		result = append(result, transform(line)...)
	}
	return result
}

// addScaled returns sum + factor × v. A sum of 0 stands for none.
func (b *Builder) addScaled(sum Value, factor float64, v Value) Value {
	switch {
	case sum != 0 && factor == 1:
		return b.Apply(Add, sum, v)
	case sum != 0 && factor == -1:
		return b.Apply(Sub, sum, v)
	}
	scale := b.Const(dtype.Float(factor).To(b.Type(v)))
	if sum == 0 {
		return b.Apply(Mul, scale, v)
	}
	return b.Apply(MulAdd, scale, v, sum)
}
