package crender

import "slices"

// Near returns the neighbours of s for the tuner to try: s with a parameter scaled by 2 or 4,
// and the default schedules of the other templates. All of them suit the kernel.
func (k *Kernel) Near(s Schedule) (near []Schedule) {
	add := func(other Schedule) {
		if other != s && k.whyUnsuitable(other) == "" && !slices.Contains(near, other) {
			near = append(near, other)
		}
	}
	// scale changes some fields together, unless the template does not use them.
	scale := func(up, down int, fields ...func(*Schedule) *int) {
		other := s
		for _, field := range fields {
			*field(&other) = *field(&other) * up / down
		}
		add(other)
	}
	group, lanes := func(s *Schedule) *int { return &s.Group }, func(s *Schedule) *int { return &s.Lanes }
	vector, split := func(s *Schedule) *int { return &s.Vector }, func(s *Schedule) *int { return &s.Split }
	tile := func(s *Schedule) *int { return &s.Tile }
	rows, columns := func(s *Schedule) *int { return &s.Block[0] }, func(s *Schedule) *int { return &s.Block[1] }

	if s.Template == Rows {
		alone, turned := s, s
		alone.Lanes, alone.Across, turned.Across = 1, false, !s.Across && s.Lanes > 1
		add(alone)
		add(turned)
	}
	for _, factor := range []int{4, 2} {
		for _, field := range []func(*Schedule) *int{vector, lanes, columns, rows, tile, split, group} {
			scale(factor, 1, field)
			scale(1, factor, field)
		}
		scale(factor, 1, group, lanes)
		scale(1, factor, group, lanes)
		for _, other := range k.candidates(s.Group) {
			if other.Template != s.Template {
				add(other)
			}
		}
	}
	return near
}
