package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// winogradTile writes the routines for one shape of tile.
type winogradTile struct {
	*tile
	*convolution
	stretch int // the channels in one step
}

// grid is a buffer in the thread's memory with a vector of channels or filters for each pixel of some images.
type grid struct {
	place            lower.Place
	image, row, next int64 // the strides between images, rows and pixels
}

// stack is a buffer in the thread's memory with a vector for each position of each square.
type stack struct {
	place          lower.Place
	position, next int64 // the strides between positions and squares
}

// oddLines rounds some floats up to an odd number of cache lines, so that what lies that far apart spreads over the cache's sets.
func oddLines(n int64) int64 {
	const line = cacheLine / 4
	return ((n+line-1)/line | 1) * line
}

// newGrid has room for the whole squares of a full tile, and a margin along both axes.
func (t *winogradTile) newGrid(vector, margin int) grid {
	full, g := t.stage.Tile, grid{next: oddLines(int64(vector))}
	g.row = g.next * int64(intmath.RoundUp(full[t.x], t.Tile)+margin)
	g.image = g.row * int64(intmath.RoundUp(full[t.y], t.Tile)+margin)
	g.place = t.local(dtype.Float32, g.image*int64(extent(full, t.images)))
	return g
}

func (t *winogradTile) newStack(vector int) stack {
	s := stack{next: int64(intmath.RoundUp(vector, t.machine.Lanes(4)))}
	s.position = oddLines(s.next * int64(t.squares(t.stage.Tile)))
	s.place = t.local(dtype.Float32, s.position*int64(t.Side()*t.Side()))
	return s
}

func (t *winogradTile) variant(source nest) Variant {
	channels, width := t.extents[t.channel], t.extents[t.lane]
	filters, most := width*extent(t.extents, t.panels), width*extent(t.stage.Tile, t.panels)
	pixels, squares, sums, results := t.newGrid(channels, 2), t.newStack(channels), t.newStack(most), t.newGrid(most, 0)
	weights := stack{position: oddLines(int64(most * t.stretch))}
	weights.place = t.local(dtype.Float32, weights.position*int64(t.Side()*t.Side()))

	packs := t.gather(source, pixels)
	last := &packs[len(packs)-1]
	last.Routines = append(last.Routines, t.clearMargins(pixels, channels)...)
	last.Routines = append(last.Routines, t.transformImage(pixels, squares, channels))
	v := Variant{Packs: append(packs, t.transformFilters(weights)), Main: t.multiply(squares, weights, sums)}
	if t.stretch < channels {
		v.Start = []int{t.clearSums(sums)}
	}
	v.Finish = []int{t.transformSums(sums, results, filters), t.finish(results)}
	return v
}

// strides returns those of a grid along the dimensions of the stage's kernel, for one whose vector has the given dimensions.
func (t *winogradTile) strides(g grid, vector ...int) []int64 {
	strides := make([]int64, len(t.extents))
	strides[t.y], strides[t.x] = g.row, g.next
	nested := func(dims []int, stride int64) {
		for _, d := range slices.Backward(dims) {
			strides[d], stride = stride, stride*int64(t.stage.Tile[d])
		}
	}
	nested(t.images, g.image)
	nested(vector, 1)
	return strides
}

// gather returns the routines that put the tile's footprint in a grid. If the image's channels are
// not adjacent, it is first copied as it lies, so that the routine which transposes it has no masks.
func (t *winogradTile) gather(source nest, pixels grid) []Pack {
	f, byDim := t.image, t.strides(pixels, t.channel)
	var strides []int64
	for _, w := range f.axes {
		strides = append(strides, byDim[w.dim])
	}
	copier := t.copier(t.nest, source, f, pixels.place, strides)
	varies := t.Facts()[f.value].Varies & (1<<t.given - 1)
	if f.axes[len(f.axes)-1].dim == t.channel || !slices.ContainsFunc(copier.Body, func(in kernel.Instr) bool { return copier.Body.IsMasked(&in) }) {
		return []Pack{{Routines: []int{t.addCopy(copier, f)}, Varies: varies}}
	}
	own, size := f.layOut(t.stage.Tile, t.machine.Lanes(4))
	place := t.local(f.element, size)
	packs := t.copyPadded(t.copier(t.nest, source, f, place, own), f, place, size)

	r := t.newRoutine(copier.Dims[t.given:]...)
	r.store(r.read(place, 0, own...), pixels.place, 0, strides...)
	return append(packs, Pack{Routines: []int{t.addCopy(r.done(), f)}, Varies: varies})
}

// clearMargins returns the routines that put zeros where the last squares reach beyond the footprint.
// No result that is kept depends on what is there, but its rounding does.
func (t *winogradTile) clearMargins(g grid, channels int) (routines []int) {
	height, width := t.extents[t.y], t.extents[t.x]
	rows, columns := intmath.RoundUp(height, t.Tile)+2, intmath.RoundUp(width, t.Tile)+2
	for _, box := range []struct{ top, left int }{{height + 2, 0}, {0, width + 2}} {
		if box.top < rows && box.left < columns {
			r := t.newRoutine(extent(t.extents, t.images), rows-box.top, columns-box.left, channels)
			r.store(r.Const(dtype.Scalar{Type: dtype.Float32}), g.place, int64(box.top)*g.row+int64(box.left)*g.next, g.image, g.row, g.next, 1)
			routines = append(routines, t.addRoutine(r.done()))
		}
	}
	return routines
}

// overSquares starts a routine with a point for each square and each element of a vector.
// It returns the strides that lead from one square to another in a grid and in a stack.
func (t *winogradTile) overSquares(g grid, s stack, vector int) (r *routine, inGrid, inStack []int64) {
	down, across, side := intmath.CeilDiv(t.extents[t.y], t.Tile), intmath.CeilDiv(t.extents[t.x], t.Tile), int64(t.Tile)
	return t.newRoutine(extent(t.extents, t.images), down, across, vector),
		[]int64{g.image, side * g.row, side * g.next, 1}, []int64{int64(down*across) * s.next, int64(across) * s.next, s.next, 1}
}

func (t *winogradTile) transformImage(from grid, to stack, channels int) int {
	r, inGrid, inStack := t.overSquares(from, to, channels)
	side := t.Side()
	square := make([]kernel.Value, side*side)
	for i := range square {
		square[i] = r.read(from.place, int64(i/side)*from.row+int64(i%side)*from.next, inGrid...)
	}
	for i, v := range t.Image(&r.Builder, square) {
		r.store(v, to.place, int64(i)*to.position, inStack...)
	}
	return t.addTransform(r)
}

func (t *winogradTile) transformSums(from stack, to grid, filters int) int {
	r, inGrid, inStack := t.overSquares(to, from, filters)
	sums := make([]kernel.Value, t.Side()*t.Side())
	for i := range sums {
		sums[i] = r.read(from.place, int64(i)*from.position, inStack...)
	}
	results := t.Results(&r.Builder, sums)

	// The total of the results is finite only if each of them is.
	var total kernel.Value
	for row := range slices.Chunk(results, t.Tile) {
		total = r.sum(total, r.sum(row...))
	}
	finite := r.Apply(kernel.Eq, r.Apply(kernel.Sub, total, total), r.Const(dtype.Scalar{Type: dtype.Float32}))
	results[len(results)-1] = r.Check(finite, results[len(results)-1], r.Const(dtype.Int(0)), 1)
	for i, v := range results {
		r.store(v, to.place, int64(i/t.Tile)*to.row+int64(i%t.Tile)*to.next, inGrid...)
	}
	return t.addTransform(r)
}

// finish returns the routine that applies the kernel's epilogue to the results.
func (t *winogradTile) finish(results grid) int {
	access := t.addBuffer(dtype.Float32, results.place, t.inTile(t.strides(results, append(slices.Clone(t.panels), t.lane)...)))
	return t.addRoutine(t.epilogue(totals{{access}}))
}

// addTransform adds a routine whose values already fill the registers, so that its block is one register.
func (t *winogradTile) addTransform(r *routine) int {
	n := r.done()
	block := lower.Block{Lane: len(n.Dims) - 1, Width: t.machine.Lanes(4), Jam: lower.None, Rows: 1, InOrder: true}
	return t.add(lower.Nest{Kernel: t.expand(n.Kernel), Places: n.places, Given: r.given, Block: block})
}

// routine assembles a kernel on floats, which has a tile's given dimensions and then some of its own.
type routine struct {
	kernel.Builder
	nest
	given int
}

func (t *tile) newRoutine(dims ...int) *routine {
	k := &kernel.Kernel{Name: t.Name, Dims: slices.Concat(t.Dims[:t.given], dims), Outer: t.given + len(dims)}
	return &routine{nest: nest{Kernel: k}, given: t.given}
}

func (r *routine) access(at lower.Place, offset int64, strides []int64) int {
	if !slices.Contains(r.places, at) {
		r.Buffers, r.places = append(r.Buffers, dtype.Float32), append(r.places, at)
	}
	return r.AddAccess(kernel.Access{Buffer: slices.Index(r.places, at), Offset: offset, Strides: append(make([]int64, r.given), strides...)})
}

func (r *routine) read(from lower.Place, offset int64, strides ...int64) kernel.Value {
	return r.Load(dtype.Float32, r.access(from, offset, strides), 0, 0)
}

func (r *routine) store(v kernel.Value, to lower.Place, offset int64, strides ...int64) {
	r.Stores = append(r.Stores, kernel.Store{Access: r.access(to, offset, strides), Value: v})
}

// sum adds up those of the values that are not 0.
func (r *routine) sum(values ...kernel.Value) (total kernel.Value) {
	for _, v := range values {
		if total == 0 {
			total = v
		} else {
			total = r.Apply(kernel.Add, total, v)
		}
	}
	return total
}

func (r *routine) done() nest {
	r.Kernel.Body = r.Body
	return r.nest
}
