package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Minima returns the code that reads groups of depth registers from argument 0, and writes a
// register for each group to the locals, with the least rank in each lane. Ranks are as for [Bitonic].
func Minima(element dtype.DType, groups, depth int, t *vec.Target) *vec.Program {
	s := &sorter{element: element, lanes: t.Lanes(element.Size())}
	s.init(t, s.lanes)
	from, to := s.pure(vec.Scalar, vec.Instr{Op: vec.Base}), s.pure(vec.Scalar, vec.Instr{Op: vec.Base, Buffer: vec.Locals})
	s.loop(0, groups, 0, func() {
		from, to := s.follow(s.top, from, int64(depth*t.Bytes)), s.follow(s.top, to, int64(t.Bytes))
		rank := func(i int) value {
			load := s.move(vec.Load, from, i, 0)
			load.Buffer = 0
			return s.rank(s.whole(s.ordered(vec.Vector, load)))
		}
		least := rank(0)
		for i := 1; i < depth; i++ {
			least = s.op(kernel.Min, least, rank(i))
		}
		s.effect(s.move(vec.Store, to, 0, least.regs[0]))
	})
	return s.finish()
}
