package devices

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func startProfile(t testing.TB, rt *weft.Runtime) (*weft.Profiler, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "profile")
	p, err := rt.Profile(dir)
	if err != nil {
		t.Fatal(err)
	}
	return p, dir
}

// savedFile closes p and returns one of its files.
func savedFile(t *testing.T, p *weft.Profiler, dir, name string) []byte {
	t.Helper()
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expectSummary(t *testing.T, summary string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !regexp.MustCompile(`(?m)^` + strings.ReplaceAll(line, " ", " +") + ` `).MatchString(summary) {
			t.Errorf("no line starts with %q in:\n%s", line, summary)
		}
	}
}

func TestProfileCoversTheWholeRuntime(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	x := weft.FromSlice(rt, make([]float32, 1<<18))
	x.Sqrt()
	p, dir := startProfile(t, rt.Soft())
	x.Exp().Exp()
	x.To(rt.Devices()[1]).Exp()
	view := x.Reshape(-1) // it shares the storage, which therefore cannot be reused
	weft.JIT(rt, (*weft.Array).Tanh)(x.Donate())
	view.Free()
	summary := string(savedFile(t, p, dir, "summary.txt"))
	expectSummary(t, summary, "exp cpu:0 - 2", "exp cpu:1 - 1", `tanh cpu:0 \S+ 1`, "kernels 4", "transfers [12]", "missed donations 1")

	var trace struct {
		TraceEvents []struct {
			Ph, Cat, Name string
			Args          struct{ Bytes, Active int64 }
		}
	}
	if err := json.Unmarshal(savedFile(t, p, dir, "trace.json"), &trace); err != nil {
		t.Fatal(err)
	}
	largest := make(map[string]int64)
	for _, e := range trace.TraceEvents {
		if e.Ph == "C" {
			e.Cat = e.Name
		}
		largest[e.Cat] = max(largest[e.Cat], e.Args.Bytes, e.Args.Active)
	}
	for category, least := range map[string]int64{"compile": 0, "submit": 0, "kernel": 2 << 20, "transfer": 1 << 20, "allocate": 1 << 20, "memory": 2 << 20} {
		if got, ok := largest[category]; !ok || got < least {
			t.Errorf("want a %s of %d bytes among %v", category, least, largest)
		}
	}

	weft.FromSlice(rt, []float32{1}).Exp()
	if p.Summary() != summary {
		t.Errorf("after Close the summary became:\n%s", p.Summary())
	}
}

func TestProfileNamesTheUsersLines(t *testing.T) {
	rt := testrt.Open(t)
	x := weft.FromSlice(rt, make([]float32, 64), 8, 8)
	p, dir := startProfile(t, rt)
	_, _, line, _ := runtime.Caller(0)
	square := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return x.MatMul(x)
	})
	square(x)
	x.Exp()
	parsed, err := pprof.ParseData(savedFile(t, p, dir, "profile.pb.gz"))
	if err != nil {
		t.Fatal(err)
	}
	got := make(map[string][]int)
	for _, s := range parsed.Sample {
		if s.Label["kind"][0] != "kernel" {
			continue
		}
		kernel := s.Location[0].Line[0].Function.Name
		for _, l := range s.Location[1:] {
			if f := l.Line[0].Function; filepath.Base(f.Filename) == "profile_test.go" {
				got[kernel] = append(got[kernel], int(l.Line[0].Line)-line)
			} else if f.Name != "testing.tRunner" {
				t.Errorf("the stack of %s includes %s", kernel, f.Name)
			}
		}
	}
	if want := "map[exp:[5] matmul:[2 4]]"; fmt.Sprint(got) != want {
		t.Errorf("the lines are %v, want %v", got, want)
	}
}

func TestProfilerLifetime(t *testing.T) {
	rt := testrt.Open(t)
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Profile("")), weft.ErrArgument, "profile", "empty")
	if _, err := rt.Profile("profile_test.go"); err == nil {
		t.Error("a file served as the folder")
	}
	first, dir := startProfile(t, rt)
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Profile(t.TempDir())), weft.ErrArgument, "profile")

	obstacle := filepath.Join(dir, "trace.json")
	if err := os.Mkdir(obstacle, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := first.Close(); err == nil || !strings.Contains(err.Error(), obstacle) {
		t.Errorf("saving over a folder gives %v", err)
	}
	second, secondDir := startProfile(t, rt)
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	savedFile(t, first, dir, "trace.json")

	x := wefttest.Vector(rt, 1)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 50 {
				x.Exp()
				second.Summary()
			}
		})
	}
	group.Wait()
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	expectSummary(t, string(savedFile(t, second, secondDir, "summary.txt")), "exp cpu:0 - 200")
	wefttest.ExpectError(t, wefttest.ErrorOf(rt.Profile(t.TempDir())), weft.ErrClosed, "profile")
}

func TestProfilerLeavesFailuresToTheirResults(t *testing.T) {
	rt := testrt.Open(t)
	p, dir := startProfile(t, rt)
	y := wefttest.Vector(rt, 1, 2).Take(weft.FromSlice(rt, []int32{5}), 0)
	savedFile(t, p, dir, "summary.txt")
	wefttest.ExpectError(t, y.Wait(t.Context()), weft.ErrIndex)
}

func TestNilAndZeroProfilers(t *testing.T) {
	for _, p := range []*weft.Profiler{nil, {}} {
		if err := p.Close(); err != nil || p.Summary() != "" {
			t.Errorf("Close gives %v, and Summary %q", err, p.Summary())
		}
	}
	for _, rt := range []*weft.Runtime{nil, {}} {
		wefttest.ExpectError(t, wefttest.ErrorOf(rt.Profile(t.TempDir())), weft.ErrArgument, "runtime")
	}
}

func BenchmarkProfiler(b *testing.B) {
	for _, state := range []string{"off", "on"} {
		b.Run(state, func(b *testing.B) {
			rt := testrt.Open(b)
			add, x := weft.JIT(rt, func(x, y *weft.Array) *weft.Array { return x.Add(y) }), weft.FromSlice(rt, make([]float32, 16))
			if state == "on" {
				p, _ := startProfile(b, rt)
				defer p.Close()
			}
			b.ReportAllocs()
			for b.Loop() {
				add(x, x).Free()
			}
		})
	}
}
