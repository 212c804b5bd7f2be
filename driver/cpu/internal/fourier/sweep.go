package fourier

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// sweep transforms all the lines of a matrix, a tile at a time.
type sweep struct {
	line
	lines    int
	signal   lower.Stretch
	spectrum []lower.Stretch
	scale    float64    // multiplies what it stores
	twiddled bool       // bin r of line q is multiplied by w^(rq), for a transform of the whole matrix
	realBins []position // whose imaginary parts are taken as 0

	width, tiles int       // the lines in a whole tile, and the number of tiles
	steps        [2][]step // for a whole tile, and for the last
	estimate     time.Duration
}

// position is an element of a line.
type position struct{ line, element int }

// step does some of the work on the tile that starts at a line.
type step func(t *thread, first int)

// add cuts a sweep into tiles, and generates its code.
func (p *Plan) add(s *sweep) {
	const cyclesPerNanosecond = 3
	s.width = p.lanes * p.groups(s)
	s.tiles = intmath.CeilDiv(s.lines, s.width)
	s.estimate = time.Duration(p.cycles(s.line, s.lines) / cyclesPerNanosecond)
	if s.tiles > 1 {
		s.steps[0] = p.steps(s, s.width)
	}
	s.steps[1] = p.steps(s, s.lines-(s.tiles-1)*s.width)
	p.sweeps = append(p.sweeps, s)
}

// groups returns how many a tile has. Short lines need several to be worth the calls. Lines that are
// side by side want several, so that each row of the matrix is read a few cache lines at a time.
func (p *Plan) groups(s *sweep) int {
	const most, fewestBytes, fewestTiles, shortRun, longRun = 8, 8 << 10, 8, 256, 512
	group := lower.FourierTile{Float: p.float, Lanes: p.lanes, Slots: s.slots()}
	groups := fewestBytes / group.GroupBytes()
	if cache, _ := sysinfo.Caches(); s.spectrum[0].Element != 2 {
		runBytes := min(max(2*s.lines*p.float.Size()/fewestTiles, shortRun), longRun)
		groups = max(groups, min(runBytes/group.SlotBytes(), cache*5/8/group.GroupBytes()))
	}
	return min(max(groups, 1), most)
}

// steps returns all the work on a tile of some lines.
func (p *Plan) steps(s *sweep, lines int) []step {
	const shortRow = 640 // bytes
	tile := lower.FourierTile{Float: p.float, Lanes: p.lanes, Groups: intmath.CeilDiv(lines, p.lanes), Slots: s.slots()}
	p.tileBytes = max(p.tileBytes, tile.Groups*tile.GroupBytes())
	move := func(stretch lower.Stretch, stores bool, order []byte) step {
		m := lower.FourierMove{FourierTile: tile, Stretch: stretch, Lines: lines, Stores: stores, Scale: 1, Permuted: order != nil}
		if stores {
			m.Scale = s.scale
		}
		// A square takes a little from each row. The hardware follows that only if the rows are long.
		if stretch.Element == stretch.Parts && stretch.Line*p.float.Size() <= shortRow {
			m.Ahead = s.width * stretch.Line
		}
		return p.move(m, order)
	}
	signal := []step{move(s.signal, p.Inverse, p.places(s.line, tile))}
	var spectrum []step
	if s.twiddled {
		spectrum = append(spectrum, p.twiddle(s, tile))
	}
	if s.realBins != nil {
		spectrum = append(spectrum, clearImaginary(s.realBins, tile, lines))
	}
	for _, stretch := range s.spectrum {
		spectrum = append(spectrum, move(stretch, !p.Inverse, nil))
	}
	if p.Inverse {
		slices.Reverse(spectrum)
		return slices.Concat(spectrum, p.transform(s.line, tile), signal)
	}
	return slices.Concat(signal, p.transform(s.line, tile), spectrum)
}

// onTile returns a step that needs only the tile and a table.
func (p *Plan) onTile(s lower.FourierStep, table []byte) step {
	code := p.load(s)
	return func(t *thread, _ int) {
		t.bind(lower.TableBuffer, table, 0)
		code.Run(&t.frame)
	}
}

func (p *Plan) move(m lower.FourierMove, order []byte) step {
	code, lineBytes := p.load(m), int64(m.Line)*int64(p.float.Size())
	return func(t *thread, first int) {
		array := &t.from
		if m.Stores {
			array = &t.to
		}
		t.bind(lower.TableBuffer, order, 0)
		t.bind(lower.ArrayBuffer, array.Host, array.Offset+int64(first)*lineBytes)
		code.Run(&t.frame)
	}
}

// twiddle returns the step that multiplies bin r of line q by w^(rq). A table of all those would be as large as the signal.
// So q is written as a multiple of some period plus a remainder, and each of the two has a table, of about √lines columns.
func (p *Plan) twiddle(s *sweep, tile lower.FourierTile) step {
	groups, groupBytes, bins := tile.Groups, tile.GroupBytes(), s.bins()
	period := p.lanes * max(1, int(math.Sqrt(float64(s.lines)))/p.lanes)
	coarse, fine := p.coarseTwiddles(bins, s.lines, period), p.fineTwiddles(bins, period)
	tile.Groups = 1
	code := p.load(lower.FourierProduct{FourierTile: tile, Count: bins, ByLane: true, Inverse: p.Inverse})
	columnBytes := int64(bins * 2 * p.float.Size())
	return func(t *thread, first int) {
		for g := range groups {
			q := first + g*p.lanes
			t.bind(lower.TileBuffer, t.tile, int64(g*groupBytes))
			t.bind(lower.TableBuffer, coarse, int64(q/period)*columnBytes)
			t.bind(lower.ArrayBuffer, fine, int64(q%period)*columnBytes)
			code.Run(&t.frame)
		}
		t.bind(lower.TileBuffer, t.tile, 0)
	}
}

// clearImaginary returns the step that makes some elements real, if they are among the lines of the tile.
func clearImaginary(elements []position, tile lower.FourierTile, lines int) step {
	size := tile.Float.Size()
	return func(t *thread, first int) {
		for _, e := range elements {
			if l := e.line - first; l >= 0 && l < lines {
				slot := t.tile[l/tile.Lanes*tile.GroupBytes()+e.element*tile.SlotBytes():]
				clear(slot[(tile.Lanes+l%tile.Lanes)*size:][:size])
			}
		}
	}
}

// routines shares the code of steps. Transforms that differ only in their number of lines have most of it in common.
var routines = cache.New[vec.Routine](512)

func (p *Plan) load(s lower.FourierStep) vec.Routine {
	b := p.backend
	code, err := routines.Load(context.Background(), fmt.Sprintf("%s %T%v", b.Key(), s, s), func() (vec.Routine, error) {
		loaded, err := b.Load([]*vec.Program{s.Program(&b.Target)})
		if err != nil {
			return nil, err
		}
		return loaded[0], nil
	})
	if p.err = cmp.Or(p.err, err); err == nil {
		p.spills = max(p.spills, code.Spills())
	}
	return code
}

func (s *sweep) describe() string {
	kind, method := "complex", fmt.Sprint("radices ", s.radices())
	if s.real {
		kind = "real"
	}
	if s.chirps() {
		method = "a convolution of " + method
	}
	return fmt.Sprintf("%d %s lines of %d in tiles of %d, by %s", s.lines, kind, s.length, min(s.width, s.lines), method)
}
