package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
)

// scatter stores v at offsets. Lanes that share an offset are stored as one
// vector. Other lanes may hit the same element, so they are stored one after the other.
func (l *lowerer) scatter(s kernel.Store, v, offsets value) {
	a := l.address(s.Access)
	if offsets.uniform && !l.lanesReduce() {
		l.update(s, l.displaced(a, offsets), v, l.lanes)
		return
	}
	for i := range l.lanes {
		at := l.displaced(a, l.slice(offsets, i, 1))
		l.update(s, at.moved(int64(i)*a.laneStride), l.slice(v, i, 1), 1)
	}
}

// displaced returns a, moved on by the first lane of offsets.
func (l *lowerer) displaced(a address, offsets value) address {
	a.pointer = l.pure(vec.Scalar, vec.Instr{Op: vec.Displace, Args: [3]vec.Reg{a.pointer, offsets.regs[0]}, Stride: a.size})
	return a
}

// update merges n lanes of v into memory, or just writes them.
func (l *lowerer) update(s kernel.Store, a address, v value, n int) {
	per, stride := l.target.Lanes(v.size), a.laneStride
	if n == 1 {
		stride = 1
	}
	if s.Merge != nil {
		old := l.spread(v.size, n, false, func(i int, lanes int16) vec.Reg {
			return l.read(a.moved(int64(i*per)*stride), a.element, int(lanes), stride)
		})
		v = l.call(s.Merge.Combine, n, []value{old}, []value{v})[0]
	}
	for i := 0; i*per < n; i++ {
		l.write(a.moved(int64(i*per)*stride), v.reg(i), min(per, n-i*per), stride)
	}
}
