package devices

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Package tunetest has the checks that each real driver passes. These plant the
// candidates, so that it is known which must win.

// slowVariant takes longer than any pause that a busy machine gives another.
var slowVariant = testdevice.Variant{Delay: 30 * time.Millisecond}

// planted returns a view on a device with the given variants, and a tuner for it
// whose last report is kept.
func planted(t *testing.T, c weft.TuneConfig, variants ...testdevice.Variant) (*weft.Runtime, *weft.Tuner, *weft.TuneProgress) {
	rt, last := testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{Variants: variants})), new(weft.TuneProgress)
	c.Progress = func(p weft.TuneProgress) { *last = p }
	return rt, optimize(t, rt, c), last
}

func optimize(t *testing.T, rt *weft.Runtime, c weft.TuneConfig) *weft.Tuner {
	t.Helper()
	tuner, err := rt.Optimize(c)
	if err != nil {
		t.Fatal(err)
	}
	return tuner
}

// expectVariant checks which the tuner's only record has.
func expectVariant(t *testing.T, tuner *weft.Tuner, variant string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tuning.json")
	err := tuner.Save(path)
	if data, _ := os.ReadFile(path); err != nil || tuner.Len() != 1 || !strings.Contains(string(data), `"variant": `+variant) {
		t.Errorf("want variant %s, but got the error %v and the file\n%s", variant, err, data)
	}
}

func TestFastestRightCandidateWins(t *testing.T) {
	partial := testdevice.Variant{Tamper: func(k *kernel.Kernel) { k.Dims[0]-- }}
	lostTerm := testdevice.Variant{Tamper: func(k *kernel.Kernel) { k.Dims[len(k.Dims)-1]-- }}
	wrong := testdevice.Variant{Tamper: func(k *kernel.Kernel) { k.Accesses[0].Strides[0] = 0 }}
	for name, c := range map[string]struct {
		f    func(*weft.Array) *weft.Array
		want []float32
	}{
		"elementwise": {(*weft.Array).Neg, []float32{-1, -2, -3, -4, -5, -6}},
		"reduction":   {func(x *weft.Array) *weft.Array { return x.Sum(1) }, []float32{6, 15}},
	} {
		t.Run(name, func(t *testing.T) {
			rt, tuner, last := planted(t, weft.TuneConfig{Budget: time.Minute}, slowVariant, partial, lostTerm, wrong, testdevice.Variant{})
			wefttest.Expect(t, c.f(wefttest.Vector(rt, 1, 2, 3, 4, 5, 6).Reshape(2, 3)), c.want...)
			expectVariant(t, tuner, "4")
			if !last.Done || last.Trials != 5 || last.Default < slowVariant.Delay || last.Best >= last.Default {
				t.Errorf("the last report is %+v", *last)
			}
		})
	}
}

func TestDefaultStaysUnlessClearlyBeaten(t *testing.T) {
	usual, barely := testdevice.Variant{Delay: 40 * time.Millisecond}, testdevice.Variant{Delay: 39900 * time.Microsecond}
	rt, tuner, last := planted(t, weft.TuneConfig{Budget: time.Minute}, usual, barely, testdevice.Variant{Delay: 80 * time.Millisecond})
	wefttest.Expect(t, wefttest.Vector(rt, 1).Neg(), float32(-1))
	if expectVariant(t, tuner, "0"); last.Trials != 3 || last.Best != last.Default {
		t.Errorf("the last report is %+v", *last)
	}
}

func TestSearchKeepsToItsBudget(t *testing.T) {
	// Ten launches of this take over the default second, and a winner needs more.
	tooSlow := testdevice.Variant{Delay: 110 * time.Millisecond}
	for _, c := range []struct {
		config weft.TuneConfig
		usual  testdevice.Variant
		trials int
	}{
		{weft.TuneConfig{MaxTrials: 1, Budget: time.Minute}, slowVariant, 1},
		{weft.TuneConfig{MaxTrials: 2, Budget: time.Minute}, testdevice.Variant{}, 2},
		{weft.TuneConfig{Budget: slowVariant.Delay}, slowVariant, 1},
		{weft.TuneConfig{}, tooSlow, 1},
	} {
		rt, tuner, last := planted(t, c.config, c.usual, slowVariant, testdevice.Variant{})
		wefttest.Expect(t, wefttest.Vector(rt, 1).Neg(), float32(-1))
		if expectVariant(t, tuner, "0"); last.Trials != c.trials {
			t.Errorf("%+v: %d trials, want %d", c.config, last.Trials, c.trials)
		}
	}
}

// A sample of a quick kernel is hundreds of launches.
func TestHopelessCandidateIsDroppedAtOnce(t *testing.T) {
	d := testdevice.New(testdevice.Config{Variants: []testdevice.Variant{{}, slowVariant}})
	rt, before := testrt.On(t, testrt.Open(t), d), 0
	x := wefttest.Vector(rt, 1)
	d.Hook(testdevice.Compile, func() error {
		before = d.Executed()
		return nil
	})
	optimize(t, rt, weft.TuneConfig{Budget: time.Minute})
	if err := x.Neg().Wait(t.Context()); err != nil || d.Executed()-before > 12 {
		t.Errorf("got the error %v, after %d launches of the candidate and its rival", err, d.Executed()-before)
	}
}

func TestFailingCandidateOnlyLoses(t *testing.T) {
	d := testdevice.New(testdevice.Config{Variants: make([]testdevice.Variant, 2)})
	rt, compiled := testrt.On(t, testrt.Open(t), d), 0
	d.Hook(testdevice.Compile, func() error {
		if compiled++; compiled == 2 {
			return errors.New("the compiler gave up")
		}
		return nil
	})
	tuner := optimize(t, rt, weft.TuneConfig{Budget: time.Minute})
	wefttest.Expect(t, wefttest.Vector(rt, 1).Neg(), float32(-1))
	if expectVariant(t, tuner, "0"); compiled != 2 {
		t.Errorf("%d compilations, want 2", compiled)
	}
}

func TestTuningKernelsThatIndex(t *testing.T) {
	rt := testrt.Open(t)
	x, at := wefttest.Vector(rt, 5, 7), weft.FromSlice(rt, []int32{1, 1, 0})
	tuner := optimize(t, rt, weft.TuneConfig{MaxTrials: 4, Budget: time.Minute})
	wefttest.Expect[float32](t, x.Take(at, 0), 7, 7, 5)
	if tuner.Searches() != 1 {
		t.Errorf("a gather costs %d searches", tuner.Searches())
	}
	wefttest.Expect[float32](t, x.AddAt(wefttest.Vector(rt, 1, 2, 3), weft.By(at)), 8, 10)
	wefttest.Expect[float32](t, weft.Concat(0, x, x.Flip()), 5, 7, 7, 5)
	wefttest.ExpectFailure(t, x.Take(at.Add(1), 0), weft.ErrIndex)
}

func TestNoMemoryForTrials(t *testing.T) {
	var log strings.Builder
	rt := testrt.Open(t, weft.WithMemoryLimit(12<<20), weft.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	x := weft.FromSlice(rt, make([]float32, 1<<20))
	tuner := optimize(t, rt, weft.TuneConfig{})
	if err := x.Neg().Wait(t.Context()); err != nil || tuner.Len() != 0 || !strings.Contains(log.String(), "could not be tuned") {
		t.Errorf("got the error %v, %d records and the log %q", err, tuner.Len(), &log)
	}
}

func TestClosingTheRuntimeSaves(t *testing.T) {
	rt, path := testrt.Open(t), filepath.Join(t.TempDir(), "tuning.json")
	optimize(t, rt, weft.TuneConfig{Key: "mine", Path: path, MaxTrials: 1})
	wefttest.Expect(t, wefttest.Vector(rt, 1).Neg(), float32(-1))
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Optimize(weft.TuneConfig{})), weft.ErrClosed)

	rt = testrt.Open(t)
	if n := optimize(t, rt, weft.TuneConfig{Key: "mine", Path: path}).Len(); n != 1 {
		t.Errorf("the file has %d records", n)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Optimize(weft.TuneConfig{Key: "yours", Path: path})), weft.ErrArgument, `"mine"`, `"yours"`)
	other := optimize(t, rt, weft.TuneConfig{Key: "yours"})
	wefttest.ExpectError(t, other.Load(path), weft.ErrArgument, `"mine"`)
	wefttest.ExpectError(t, other.Save(path), weft.ErrArgument, `"mine"`)
	wefttest.ExpectError(t, other.Load(path+"?"), fs.ErrNotExist)
}

func TestReadOnlyTuningNeverWrites(t *testing.T) {
	for _, c := range []weft.TuneConfig{{ReadOnly: true, MaxTrials: 1}, {NoSearch: true}} {
		var log strings.Builder
		rt, dir := testrt.Open(t, weft.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))), t.TempDir()
		c.Path = filepath.Join(dir, "missing.json")
		tuner := optimize(t, rt, c)
		wefttest.Expect(t, wefttest.Vector(rt, 1).Neg(), float32(-1))
		wefttest.ExpectError(t, tuner.Save(c.Path), weft.ErrArgument, "read-only")
		err := tuner.Close()
		if files, _ := os.ReadDir(dir); err != nil || len(files) > 0 || !strings.Contains(log.String(), "missing.json") {
			t.Errorf("%+v: got the error %v, the files %v and the log %q", c, err, files, &log)
		}
	}
}

func TestOptimizeRefuses(t *testing.T) {
	rt, dir := testrt.Open(t), t.TempDir()
	damaged := filepath.Join(dir, "damaged.json")
	if err := os.WriteFile(damaged, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []weft.TuneConfig{{MaxTrials: -1}, {Budget: -1}, {Key: "\xff"}, {Path: damaged}, {Path: damaged, NoSearch: true}} {
		wefttest.ExpectError(t, wefttest.ErrorOf(rt.Optimize(c)), weft.ErrArgument)
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Optimize(weft.TuneConfig{Path: filepath.Join(dir, "no", "folder.json")})), fs.ErrNotExist)
	if keys := rt.TuningKeys(); len(keys) > 0 {
		t.Errorf("failures left the contexts %q", keys)
	}
}

func TestNilAndZeroTunersNeverPanic(t *testing.T) {
	for _, tuner := range []*weft.Tuner{nil, new(weft.Tuner)} {
		wefttest.CallEveryMethod(t, tuner, func(string, any) {})
		wefttest.ExpectError(t, tuner.Save("x"), weft.ErrArgument, "nil")
		wefttest.ExpectError(t, tuner.Load("x"), weft.ErrArgument, "nil")
	}
}
