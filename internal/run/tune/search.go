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
	// To win, a candidate must take at most this fraction of the baseline's time in at least
	// four rounds out of five.
	winningRatio = 0.95
	// A comparison has a few rounds. The final one, against the default, has more if the
	// budget allows, because among many candidates one may have won by luck.
	rounds, maxRounds = 5, 15
)

// search is one hill climb from the default parameters, as the package comment describes.
type search struct {
	*Config
	ctx     context.Context
	subject *Subject
	began   time.Time
	bench   *bench
	record  Record
}

// run returns the best executable that the search finds, and fills in the record.
func (s *search) run(byDefault driver.Tunable) (best driver.Tunable, err error) {
	if s.bench, err = newBench(s.ctx, s.subject, byDefault); err != nil {
		return nil, err
	}
	defer s.bench.release()
	s.record.DefaultSeconds, s.record.Trials = s.bench.defaultSeconds, 1
	s.setBest(byDefault, 1)

	best, tried := byDefault, map[string]bool{fmt.Sprint(s.record.Params): true}
	for pending := byDefault.Alternatives(); len(pending) > 0 && s.hasTime(); {
		params := pending[0]
		if pending = pending[1:]; tried[fmt.Sprint(params)] {
			continue
		}
		tried[fmt.Sprint(params)] = true
		candidate, ratio, err := s.try(params, best)
		if err != nil {
			return nil, err
		}
		if s.record.Trials++; candidate != nil {
			best, pending = candidate, candidate.Alternatives()
			s.setBest(best, ratio*s.record.TunedSeconds/s.record.DefaultSeconds)
		}
		s.report(false)
	}
	if s.record.TunedSeconds == s.record.DefaultSeconds {
		return byDefault, nil
	}
	ratio, won, err := s.compareTimes(best, byDefault, s.finalRounds())
	if !won {
		best, ratio = byDefault, 1
	}
	s.setBest(best, ratio)
	return best, err
}

// setBest records e as the best so far. Share is its time as a fraction of the default's.
func (s *search) setBest(e driver.Tunable, share float64) {
	_, s.record.Params = e.Choice()
	s.record.TunedSeconds = share * s.record.DefaultSeconds
}

func (s *search) report(done bool) {
	if s.Progress != nil {
		s.Progress(Progress{s.record, done})
	}
}

// finalRounds returns the number of rounds in the final comparison: as many as take a
// quarter of the budget, but from rounds to maxRounds.
func (s *search) finalRounds() int {
	return int(min(max(s.Budget/4/max(2*s.bench.sample(), 1), rounds), maxRounds))
}

// hasTime reports whether another trial and the final comparison are likely to fit the
// budget.
func (s *search) hasTime() bool {
	spent := time.Since(s.began)
	trial, final := spent/time.Duration(s.record.Trials+1), 2*time.Duration(s.finalRounds())*s.bench.sample()
	return s.record.Trials < s.Trials && spent+trial+final < s.Budget
}

// try compiles a candidate. If it is faster than best and its results are right, try
// returns it with its time as a fraction of best's. Otherwise it returns nil.
func (s *search) try(params driver.Params, best driver.Tunable) (driver.Tunable, float64, error) {
	var ratio float64
	var won bool
	e, err := s.subject.compile(params)
	if err == nil {
		ratio, won, err = s.compareTimes(e, best, rounds)
	}
	if won {
		won, err = s.bench.agrees(e)
	}
	if won {
		return e, ratio, nil
	}
	// A candidate that fails just loses. But a cancelled context or a lost device would fail
	// every candidate, so they end the search.
	if fatal := cmp.Or(s.ctx.Err(), s.subject.Device.Err()); fatal != nil {
		return nil, 0, fatal
	}
	if err != nil && !errors.Is(err, fault.OutOfMemory) {
		s.Logger.Debug("weft: a tuning trial failed", "kernel", s.record.Kernel, "params", params, "error", err)
	}
	return nil, 0, nil
}

// compareTimes times two executables in alternation, swapping which goes first in each
// round. If the candidate wins, ratio is the median of its time divided by the baseline's.
// The comparison stops as soon as the candidate cannot win, or if it is 50% slower in the
// first round.
func (s *search) compareTimes(candidate, baseline driver.Executable, rounds int) (ratio float64, won bool, err error) {
	pair := [2]driver.Executable{candidate, baseline}
	if ok, err := s.bench.warmUp(candidate); !ok {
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
		if seconds[0] > winningRatio*seconds[1] {
			losses++
		}
		if losses > rounds/5 || round == 0 && ratios[0] > 1.5 {
			return 0, false, nil
		}
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2], true, nil
}
