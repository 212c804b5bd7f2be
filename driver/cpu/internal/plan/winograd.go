package plan

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// A convolution that takes the offer of [kernel.Winograd] is one stage. A tile has some squares of results and some
// filters, and keeps all that lies between the image and the results in the thread's memory, with channels or filters in the lanes:
//
//	routine                     leaves
//	copy the footprint          pixels[image][y][x][channel]
//	transform each square       squares[position][square][channel]
//	transform some filters      weights[position][channel][filter]
//	multiply, and add to        sums[position][square][filter]
//	transform the sums          results[image][y][x][filter]
//	apply the epilogue          the kernel's own results
//
// The first two run again only when the squares change. The next two take a few channels at a time, so that the weights stay
// in the cache. The weights are four times the size of the filters, and would take longer to fetch from memory than to compute.
// This file chooses the tiles, and winograd_tile.go writes the routines.

// convolution names the parts of a kernel with a Winograd offer.
type convolution struct {
	kernel.Winograd
	image   *footprint
	filters int // the access

	// These are dimensions. Images has the other outer ones that only the image varies along, and
	// panels those that only the filters vary along. Any that is left, such as that of groups, has tiles of 1.
	y, x, lane, channel int
	taps                [2]int // along y and x
	images, panels      []int
}

// FitsWinograd reports whether [Winograd] can plan k.
func FitsWinograd(k *kernel.Kernel) bool { return findConvolution(k) != nil }

// findConvolution returns nil unless k has an offer, and all the work on its image is on single elements.
func findConvolution(k *kernel.Kernel) *convolution {
	if k.Winograd.Tile == 0 || len(k.Dims) != k.Outer+3 {
		return nil
	}
	product := k.Contraction()
	if product == nil || !product.SumsProducts {
		return nil
	}
	side := slices.IndexFunc(product.Operands[:], func(o kernel.Operand) bool {
		return o.Load != 0 && k.Accesses[k.Body.At(o.Load).Imm].Buffer == k.Winograd.Buffer
	})
	if side < 0 {
		return nil
	}
	image, filters := &product.Operands[1-side], &product.Operands[side]
	c := &convolution{Winograd: k.Winograd, filters: int(k.Body.At(filters.Load).Imm), image: slidingOperand(k, image)}
	if c.image == nil {
		return nil
	}
	own := &k.Accesses[c.filters]
	windows := slices.DeleteFunc(slices.Clone(c.image.axes), func(w window) bool { return !w.slides() })
	if len(windows) != 2 || slices.ContainsFunc(windows, func(w window) bool {
		return w.step != 1 || w.dilation != 1 || k.Dims[w.tap] != 3 || filters.Varies.Has(w.dim)
	}) {
		return nil
	}
	if own.Strides[windows[0].tap] < own.Strides[windows[1].tap] {
		slices.Reverse(windows)
	}
	c.y, c.x, c.lane = windows[0].dim, windows[1].dim, slices.Index(own.Strides[:k.Outer], 1)
	c.taps = [2]int{windows[0].tap, windows[1].tap}
	c.channel = (product.Depth &^ (1<<windows[0].tap | 1<<windows[1].tap)).List()[0]
	c.images = (image.Varies &^ filters.Varies &^ (1<<c.y | 1<<c.x) & k.OuterDims()).List()
	if c.lane < 0 || image.Varies.Has(c.lane) || !image.Varies.Has(c.channel) {
		return nil
	}
	c.panels = (filters.Varies &^ image.Varies &^ (1 << c.lane) & k.OuterDims()).List()
	slices.SortFunc(c.panels, func(d, e int) int { return cmp.Compare(own.Strides[e], own.Strides[d]) }) // the last leads from one panel to the next
	return c
}

// Winograd plans a kernel for which [FitsWinograd] holds. The launch fails a check if a sum is not finite.
func Winograd(k *kernel.Kernel, m Machine) *Plan {
	c, n := findConvolution(k), nest{Kernel: k.Clone()}
	for i := range k.Buffers {
		n.places = append(n.places, lower.Place{Buffer: i})
	}
	p := &planner{Plan: new(Plan), machine: m, workspace: len(k.Buffers)}
	stage := newStage(k, c.schedule(k, m))
	stretch := c.stretch(k)
	for edges := range stage.shapes() {
		t := &winogradTile{tile: p.newTile(n, &stage, edges), convolution: c, stretch: stretch}
		stage.Variants = append(stage.Variants, t.variant(n))
		p.Locals = max(p.Locals, t.locals)
		stage.Rows, stage.Width = p.Routines[stage.Variants[0].Main].Rows, p.Routines[stage.Variants[0].Main].Width
	}
	// A task steps through the channels. Only the routines that take a stretch of them have that last axis.
	stage.Steps = k.Dims[c.channel] / stretch
	stage.Run, stage.Axes = stage.Steps, append(stage.Axes, Axis{Dim: c.channel, Count: stage.Steps})
	p.Stages = []Stage{stage}
	return p.Plan
}

// hasFewFilters reports whether all the weights fit a usual L2 cache. A thread can then transform them just once.
// This decides the rounding, so the machine has no say.
func (c *convolution) hasFewFilters(k *kernel.Kernel) bool {
	return c.Side()*c.Side()*k.Dims[c.channel]*k.Dims[c.lane]*extent(k.Dims, c.panels)*4 <= 600<<10
}

// stretch returns how many channels are taken at a time. It divides their number.
func (c *convolution) stretch(k *kernel.Kernel) int {
	const most = 32
	channels := k.Dims[c.channel]
	if c.hasFewFilters(k) {
		return channels
	}
	for n := most; n >= most/4; n-- {
		if channels%n == 0 {
			return n
		}
	}
	return channels
}

// squares returns how many squares of results a box has.
func (c *convolution) squares(box []int) int {
	return extent(box, c.images) * intmath.CeilDiv(box[c.y], c.Tile) * intmath.CeilDiv(box[c.x], c.Tile)
}

// schedule chooses the tiles. Each tile transforms its filters, so it should have
// many squares. But those should fit, and there must be enough tasks. Tiles start at whole squares, so they do not change any result.
func (c *convolution) schedule(k *kernel.Kernel, m Machine) Schedule {
	const fewest, enough, most = 16, 56, 96 // squares
	const fewTasks = 2                      // for each core
	positions, channels := c.Side()*c.Side(), k.Dims[c.channel]
	s := &scheduler{costs: &costs{Machine: m, k: k}}
	s.Schedule = Schedule{Block: lower.Block{Lane: c.lane, Width: k.Dims[c.lane], Jam: c.x}, Run: 1, resident: c.image.varies}
	s.Strategies, s.Tile = s.Strategies.With(WinogradSquares).With(Footprints), slices.Clone(k.Dims)
	for d := range k.Outer {
		s.Tile[d] = 1
	}
	s.Tile[c.lane] = k.Dims[c.lane]

	s.Cost = 2 * s.points(k.OuterDims()) / float64(c.Tile*c.Tile*m.Lanes(4)) * float64(positions*channels)
	room := min(max(m.L2/4/(positions*channels*4), enough), most)
	room = min(room, max(c.squares(k.Dims)*extent(k.Dims, c.panels)/(fewTasks*max(m.Cores, 1)), fewest))
	if c.squares(k.Dims)*extent(k.Dims, c.panels) <= fewest*m.Cores/2 { // half the cores would have no task
		room = fewest / 2
	}
	for _, d := range slices.Backward(append(slices.Clone(c.images), c.y, c.x)) {
		step := 1
		if d == c.x || d == c.y {
			step = c.Tile
		}
		s.Tile[d] = balanced(k.Dims[d], room*step, step)
		room /= intmath.CeilDiv(k.Dims[d], step)
	}
	tasks, _ := s.countTiles(s.Tile) // with one panel each
	sums := positions * c.squares(s.Tile) * k.Dims[c.lane]
	panels := min(m.L2/4/(4*sums), tasks/(2*tasksPerCore*max(m.Cores, 1)), int(maxCall/s.Cost*float64(tasks)))
	if all := extent(k.Dims, c.panels); c.hasFewFilters(k) && tasks/all >= 2*m.Cores {
		panels = all
	}
	for _, d := range c.panels[max(len(c.panels)-1, 0):] {
		s.Tile[d] = balanced(k.Dims[d], panels, 1)
	}
	return s.Schedule
}
