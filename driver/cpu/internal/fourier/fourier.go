// Package fourier runs the kernels that call [kernel.LineFourier]. It takes such a kernel and a
// vec.Backend, and returns a [Plan] that runs on buffers. It may import lower, vec and workers.
//
// A line is a transform that is short enough for the cache. A thread loads as many lines as a register has lanes into
// a tile, takes them through all their passes, and stores them. A sweep does that for all the lines of a matrix.
//
// Many short transforms are one sweep. A long one, or one of too few to fill the lanes, is split: it is seen as a matrix, and
// takes a sweep over the columns and one over the rows. Those are Cooley and Tukey's steps, which package dft describes.
// For a length of 2^20, the first sweep has 1024 lines of 1024, and so has the second.
//
// Each sweep is planned from the signal to the spectrum. An inverse takes the same steps backwards.
package fourier

import (
	"fmt"
	"math"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/dft"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// Plan is how a kernel transforms. It can run on many goroutines at once.
type Plan struct {
	kernel.Fourier
	backend *vec.Backend
	float   dtype.DType
	lanes   int

	// Each of some matrices goes through the sweeps in turn. Those of the argument and of the result are some bytes apart.
	sweeps            []*sweep
	matrices          int
	argument, result  int64
	between           int64 // the bytes that the first of two sweeps leaves for the second
	atOnce            int   // the matrices that may be between their sweeps, each in its own part of the workspace
	tileBytes, spills int   // that a thread needs

	err error // the first from loading code
}

// New returns the plan for a kernel.
func New(k *kernel.Kernel, b *vec.Backend) (*Plan, error) {
	const mostLanes = 64 // an interpreter has more, whose tiles would not fit the cache
	argument, result := k.Call.Args[0], k.Call.Results[0]
	p := &Plan{Fourier: k.Call.Routine.(kernel.LineFourier).Fourier, backend: b, float: argument.Type, matrices: k.Dims[0]}
	p.lanes = min(b.Lanes(p.float.Size()), mostLanes)
	p.argument, p.result = argument.Bytes()/int64(p.matrices), result.Bytes()/int64(p.matrices)
	if columns := argument.Shape[len(argument.Shape)-2]; columns > 1 {
		p.planColumns(columns)
	} else if a, b := p.bestSplit(); a == 0 {
		p.planRows()
	} else {
		p.planSplit(a, b)
	}
	p.atOnce = min(p.matrices, sysinfo.Workers()) // read once, as the number of cores can change
	return p, p.err
}

// parts returns how many floats an element of the signal has.
func (p *Plan) parts() int {
	if p.Real {
		return 1
	}
	return 2
}

// planRows makes one matrix of all the transforms, with a line in each row.
func (p *Plan) planRows() {
	l := line{p.Length, p.Real}
	s := &sweep{line: l, lines: p.matrices, signal: l.signal(p.Length*p.parts(), p.parts()), scale: p.Scale}
	s.spectrum = []lower.Stretch{complexes(l.bins(), 2*l.bins(), 2)}
	p.matrices = 1
	p.add(s)
}

// planColumns is for matrices that have a line in each column.
func (p *Plan) planColumns(columns int) {
	l := line{p.Length, p.Real}
	s := &sweep{line: l, lines: columns, signal: l.signal(p.parts(), columns*p.parts()), scale: p.Scale}
	s.spectrum = []lower.Stretch{complexes(l.bins(), 2, 2*columns)}
	p.add(s)
}

// planSplit sees each signal as a matrix of a×b. The first sweep transforms its columns and multiplies
// by the twiddle factors. The second transforms each row r of that, whose element s is bin r + a×s.
//
// If the signal is real, so are the columns, and only the rows up to a/2 exist. The second half of each holds bins beyond
// the middle of the spectrum. Their conjugates are the bins that the missing rows would have given.
func (p *Plan) planSplit(a, b int) {
	const cacheLine = 64
	down, across := line{a, p.Real}, line{b, false}
	rows := down.bins()
	// An odd number of cache lines in each row spreads a column over the cache's sets.
	pitch := (intmath.CeilDiv(2*b*p.float.Size(), cacheLine) | 1) * cacheLine / p.float.Size()
	p.between = int64(rows) * int64(pitch*p.float.Size())

	first := &sweep{line: down, lines: b, signal: down.signal(p.parts(), b*p.parts()), twiddled: true, scale: 1}
	first.spectrum = []lower.Stretch{complexes(rows, 2, pitch)}
	second := &sweep{line: across, lines: rows, signal: across.signal(pitch, 2), scale: 1}
	second.spectrum = []lower.Stretch{complexes(b, 2, 2*a)}
	if p.Real {
		half := (b + 1) / 2
		mirrored := complexes(b-half, -2, -2*a)
		mirrored.First, mirrored.Offset, mirrored.Conjugate = half, 2*(p.Length-a*half), true
		second.spectrum, second.realBins = []lower.Stretch{mirrored, complexes(half, 2, 2*a)}, []position{{0, 0}}
		if middle := p.Length / 2; p.Length%2 == 0 {
			second.realBins = append(second.realBins, position{middle % a, middle / a})
		}
	}
	if p.Inverse {
		first, second = second, first
	}
	second.scale = p.Scale
	p.add(first)
	p.add(second)
}

// complexes returns the stretch of the first count elements, whose lines and elements are some floats apart.
func complexes(count, line, element int) lower.Stretch {
	return lower.Stretch{Count: count, Parts: 2, Line: line, Element: element, Part: 1}
}

// bestSplit returns the matrix that each signal is best seen as, or zeros if it is best left whole.
func (p *Plan) bestSplit() (a, b int) {
	least := math.Inf(1)
	if dft.IsLine(p.Length) {
		// While one core takes the last tile, the others are idle. Their number is left out, so that it cannot change the rounding.
		const sharingCycles = 10_000
		whole := line{p.Length, p.Real}
		least = p.cycles(whole, p.matrices) + max(p.cycles(whole, 1)-sharingCycles, 0)/2
	}
	const twiddleCycles, launchCycles = 3, 600
	for rows, columns := range dft.Splits(p.Length) {
		down := line{rows, p.Real}
		twiddles := twiddleCycles * down.bins() * intmath.CeilDiv(columns, p.lanes)
		each := p.cycles(down, columns) + p.cycles(line{columns, false}, down.bins()) + float64(twiddles+launchCycles)
		if cost := each * float64(p.matrices); cost < least {
			least, a, b = cost, rows, columns
		}
	}
	return a, b
}

// cycles estimates the time of a sweep over some lines.
func (p *Plan) cycles(l line, lines int) float64 {
	cycles := l.cycles()
	if cache, _ := sysinfo.Caches(); l.slots()*2*p.lanes*p.float.Size() > cache/2 {
		cycles *= 1.5
	}
	return cycles * float64(intmath.CeilDiv(lines, p.lanes))
}

// Workspace returns the bytes that Run needs after the kernel's buffers.
func (p *Plan) Workspace() int64 { return int64(p.atOnce) * p.between }

// Describe tells people how the kernel runs.
func (p *Plan) Describe() string {
	text := p.backend.Name + ": " + p.sweeps[0].describe()
	if len(p.sweeps) > 1 {
		text += ", then " + p.sweeps[1].describe()
	}
	if p.matrices > 1 {
		text += fmt.Sprintf(", %d times", p.matrices)
	}
	return text
}
