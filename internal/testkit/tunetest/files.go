package tunetest

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/tune"
)

func sameProblem(r tune.Record) func(tune.Record) bool {
	return func(other tune.Record) bool { return other.Problem == r.Problem }
}

// fileOf returns the path of a file with one record, under the test's name.
func fileOf(t *testing.T, r tune.Record) string {
	c, path := &tune.Context{Key: t.Name()}, filepath.Join(t.TempDir(), "tuning.json")
	succeeds(t, c.Add(r))
	succeeds(t, c.Save(path))
	return path
}

// record returns the tuning record for summing the rows of a matrix, and leaves no context
// behind.
func (s suite) record(t *testing.T) tune.Record {
	tuner := s.optimize(t, weft.TuneConfig{})
	defer s.rt.ClearTuning()
	wait(t, matrix(s.rt, rows).Sum(1))
	succeeds(t, tuner.Close())
	return records(t, tuner)[0]
}

func (s suite) files(t *testing.T) {
	x, path := matrix(s.rt, rows), filepath.Join(t.TempDir(), "tuning.json")
	for _, c := range []struct {
		what           string
		config         weft.TuneConfig
		axis, searches int
	}{
		{"a new file", weft.TuneConfig{}, 1, 1},
		{"a saved record", weft.TuneConfig{}, 1, 0},
		{"a saved record, read-only", weft.TuneConfig{ReadOnly: true}, 1, 0},
		{"a new kernel, read-only", weft.TuneConfig{ReadOnly: true}, 0, 1},
		{"a new kernel, with no searches", weft.TuneConfig{NoSearch: true}, 0, 0},
		{"what neither of those saved", weft.TuneConfig{}, 0, 1},
	} {
		c.config.Path = path
		tuner := s.optimize(t, c.config)
		costs(t, tuner, c.searches, c.what, func() *weft.Array { return x.Sum(c.axis) })
		succeeds(t, tuner.Close())
		s.rt.ClearTuning()
	}

	// Both drivers describe a parameter that can be changed like this.
	r, usual := s.record(t), s.explain(t, sumOfRows, x)
	if r.Params["group"] > 0 {
		r.Params["group"] /= 2
	} else {
		r.Params["prefetch"] = 256
	}
	tuner := s.optimize(t, weft.TuneConfig{NoSearch: true})
	succeeds(t, tuner.Load(fileOf(t, r)))
	if expect(t, x.Sum(1), rowSums); s.explain(t, sumOfRows, x) == usual {
		t.Errorf("the parameters %v change nothing in\n%s", r.Params, usual)
	}
	if succeeds(t, tuner.Close()); s.explain(t, sumOfRows, x) != usual {
		t.Error("the record is still in force after Close")
	}
}

func (s suite) misses(t *testing.T) {
	x, made := matrix(s.rt, rows), s.record(t)
	var r tune.Record
	for what, field := range map[string]*string{
		"kernel": &r.Kernel, "body": &r.Body, "strides": &r.Arguments, "implementation": &r.Implementation,
		"device": &r.Device, "hardware": &r.Hardware, "generator": &r.Generator,
	} {
		r = made
		*field += "1"
		path := fileOf(t, r)
		tuner := s.optimize(t, weft.TuneConfig{Path: path})
		costs(t, tuner, 1, "a record for another "+what, func() *weft.Array { return x.Sum(1) })
		succeeds(t, tuner.Close())
		s.rt.ClearTuning()
		file, err := tune.Read(path)
		if succeeds(t, err); len(file.Records) != 2 || !slices.ContainsFunc(file.Records, sameProblem(r)) {
			t.Errorf("beside a record for another %s, the file has %+v", what, file.Records)
		}
	}
}

// hostileParameters checks that a record with invalid parameters is refused, and that the
// kernel is searched for again.
func (s suite) hostileParameters(t *testing.T) {
	x, made := matrix(s.rt, rows), s.record(t)
	for _, name := range append(slices.Collect(maps.Keys(made.Params)), "unknown") {
		for _, value := range []int{-77, math.MaxInt/2 + 1} {
			r := made
			r.Params = maps.Clone(made.Params)
			r.Params[name] = value
			tuner := s.optimize(t, weft.TuneConfig{Path: fileOf(t, r), ReadOnly: true})
			if expect(t, x.Sum(1), rowSums); tuner.Searches() != 1 {
				t.Errorf("%v was accepted", r.Params)
			}
			succeeds(t, tuner.Close())
			s.rt.ClearTuning()
		}
	}
}
