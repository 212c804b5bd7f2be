package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

const (
	// A winner must take at most this share of its rival's time, in nearly every round.
	margin = 0.95
	// A challenge has a few rounds. The last, against the default, has more if they
	// fit the budget, since among many challengers one may have been lucky.
	rounds, mostRounds = 5, 15
)

// search climbs from the default parameters: it tries those near the best so far,
// and moves to any that is right and clearly faster.
type search struct {
	*Config
	ctx     context.Context
	subject *Subject
	began   time.Time
	bench   *bench
	record  Record
}

// from returns the best that it finds, and fills in the record.
func (s *search) from(usual driver.Tunable) (best driver.Tunable, err error) {
	if s.bench, err = newBench(s.ctx, s.subject, usual); err != nil {
		return nil, err
	}
	defer s.bench.release()
	s.record.DefaultSeconds, s.record.Trials = s.bench.usualSeconds, 1
	s.lead(usual, 1)

	best, tried := usual, map[string]bool{fmt.Sprint(s.record.Params): true}
	for pending := usual.Alternatives(); len(pending) > 0 && s.hasTime(); {
		params := pending[0]
		if pending = pending[1:]; tried[fmt.Sprint(params)] {
			continue
		}
		tried[fmt.Sprint(params)] = true
		challenger, ratio, err := s.try(params, best)
		if err != nil {
			return nil, err
		}
		if s.record.Trials++; challenger != nil {
			best, pending = challenger, challenger.Alternatives()
			s.lead(best, ratio*s.record.TunedSeconds/s.record.DefaultSeconds)
		}
		s.report(false)
	}
	if s.record.TunedSeconds == s.record.DefaultSeconds {
		return usual, nil
	}
	ratio, won, err := s.duel(best, usual, s.finalRounds())
	if !won {
		best, ratio = usual, 1
	}
	s.lead(best, ratio)
	return best, err
}

// lead records e as the best, taking a share of the default's time.
func (s *search) lead(e driver.Tunable, share float64) {
	_, s.record.Params = e.Choice()
	s.record.TunedSeconds = share * s.record.DefaultSeconds
}

func (s *search) report(done bool) {
	if s.Progress != nil {
		s.Progress(Progress{s.record, done})
	}
}

// finalRounds returns how many take a quarter of the budget, within their bounds.
func (s *search) finalRounds() int {
	return int(min(max(s.Budget/4/max(2*s.bench.sample(), 1), rounds), mostRounds))
}

// hasTime reports whether another trial, and the final duel, can be expected to fit the budget.
func (s *search) hasTime() bool {
	spent := time.Since(s.began)
	trial, final := spent/time.Duration(s.record.Trials+1), 2*time.Duration(s.finalRounds())*s.bench.sample()
	return s.record.Trials < s.Trials && spent+trial+final < s.Budget
}

// try returns the executable for some parameters if it should replace the best, and its share of that one's time.
func (s *search) try(params driver.Params, best driver.Tunable) (driver.Tunable, float64, error) {
	var ratio float64
	var won bool
	e, err := s.subject.compile(params)
	if err == nil {
		ratio, won, err = s.duel(e, best, rounds)
	}
	if won {
		won, err = s.bench.agrees(e)
	}
	if won {
		return e, ratio, nil
	}
	// A candidate that fails only loses, but these would fail every one.
	if fatal := cmp.Or(s.ctx.Err(), s.subject.Device.Err()); fatal != nil {
		return nil, 0, fatal
	}
	if err != nil && !errors.Is(err, fault.OutOfMemory) {
		s.Logger.Debug("weft: a tuning trial failed", "kernel", s.record.Kernel, "params", params, "error", err)
	}
	return nil, 0, nil
}

// duel times two executables by turns, each going first in every other round. It
// returns the median share of the rival's time that the challenger took.
func (s *search) duel(challenger, rival driver.Executable, rounds int) (ratio float64, won bool, err error) {
	pair := [2]driver.Executable{challenger, rival}
	if ok, err := s.bench.warm(challenger); !ok {
		return 0, false, err
	}
	var ratios []float64
	for round, losses := 0, 0; round < rounds; round++ {
		var seconds [2]float64
		for i := range pair {
			who := (i + round) % 2
			if seconds[who], err = s.bench.time(pair[who]); err != nil {
				return 0, false, err
			}
		}
		ratios = append(ratios, seconds[0]/seconds[1])
		if seconds[0] > margin*seconds[1] {
			losses++
		}
		if losses > rounds/5 || round == 0 && ratios[0] > 1.5 {
			return 0, false, nil
		}
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2], true, nil
}
