package lower

import "github.com/weft/weft/internal/ir/kernel"

// scan returns the running results at the block's lanes, and leaves in carry
// what the next block goes on from.
func (s *sweeper) scan(carry []value, r *kernel.Reduction) []value {
	n, tuple := s.lanes, make([]value, len(r.Inputs))
	each := func(f func(j int, v value) value) []value {
		mapped := make([]value, len(tuple))
		for j, v := range tuple {
			mapped[j] = f(j, v)
		}
		return mapped
	}
	for j, v := range r.Inputs {
		tuple[j] = s.value(v)
	}
	if !s.lanesReduce() {
		tuple = s.call(r.Reducer.Combine, n, carry, tuple)
		s.assign(carry, tuple, n)
		return tuple
	}
	// Each step doubles the length of the runs of lanes that are scanned, by merging the last lane of one
	// run into all of the next (Sklansky's method). Two neighbours then have the same sums added to them,
	// so a running sum cannot fall at a positive term or change at a zero.
	for reach := 1; reach < n; reach *= 2 {
		before := each(func(j int, v value) value {
			identity := s.scalar(r.Reducer.Identity[j])
			return s.permute(v.size, n, false, func(i int) lane {
				if i&reach == 0 { // any lane of the identity will do, and this one need not move
					return lane{identity.regs[0], i % s.target.Lanes(v.size)}
				}
				return s.lane(v, i&^(reach-1)-1)
			})
		})
		tuple = s.call(r.Reducer.Combine, n, before, tuple)
	}
	// The carry takes the block's own total, which keeps a shuffle off the
	// chain from one block to the next.
	total := each(func(_ int, v value) value { return s.broadcast(v, n-1) })
	tuple = s.call(r.Reducer.Combine, n, carry, tuple)
	s.assign(carry, s.call(r.Reducer.Combine, s.width, carry, total), s.width)
	return tuple
}
