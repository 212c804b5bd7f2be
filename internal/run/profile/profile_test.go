package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
	"github.com/weft/weft/internal/testkit/testenv"
)

var epoch = time.Now()

// happen returns an event on the first queue of cpu:0.
func happen(kind event.Kind, name string, begin, length time.Duration) event.Event {
	return event.Event{Kind: kind, Name: name, Device: "cpu:0", Start: epoch.Add(begin), End: epoch.Add(begin + length)}
}

func callers() []uintptr {
	pcs := make([]uintptr, 16)
	return pcs[:runtime.Callers(2, pcs)]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)` + strings.ReplaceAll(pattern, " ", " +")).MatchString(text) {
			t.Errorf("no line matches %q in:\n%s", pattern, text)
		}
	}
}

// sample returns a recorder with every kind of event.
func sample() *Recorder {
	r := NewRecorder(epoch)
	r.Record(happen(event.Compile, "matmul+tanh", 0, 30*time.Microsecond))
	for _, begin := range []time.Duration{time.Millisecond, 4 * time.Millisecond} {
		e := happen(event.Kernel, "matmul+tanh", begin, 2*time.Millisecond)
		e.Bytes, e.Flops, e.Site = 3e6, 50e6, site.Site{Function: "model", File: "/src/model.weft", Line: 7}
		e.Callers = callers() // the traced call
		r.Record(e)
	}
	e := happen(event.Kernel, "add", 7*time.Millisecond, 5*time.Millisecond)
	e.Device, e.Bytes = "cpu:1", 1e6
	e.Callers = callers() // the eager call
	r.Record(e)
	for i, e := range []event.Event{
		happen(event.Transfer, "copy", 8e6, 1e6), happen(event.Host, "", 10e6, 500), happen(event.Submit, "", 1e6, 10),
		happen(event.Wait, "", 2e6, 3e6), happen(event.MissedDonation, "", 6e6, 0),
		happen(event.Allocate, "new", 100e3, 50), happen(event.Free, "", 200e3, 0), happen(event.Allocate, "reused", 300e3, 0),
	} {
		if e.Bytes, e.Active, e.Cached = 2048, int64(i), 9; i > 3 {
			e.Queue = event.NoQueue
		}
		r.Record(e)
	}
	return r
}

func TestSummary(t *testing.T) {
	text := sample().Summary()
	expectLines(t, text,
		`\Akernel .*\nadd cpu:1 - 1 5.00 ms 5.00 ms 0.20 -\nmatmul\+tanh cpu:0 model.weft:7 2 4.00 ms 2.00 ms 1.50 25.00\n\n`,
		`^kernels 3 9.00 ms 6.7 MiB$`, `^compiles 1 30.0 µs -$`, `^transfers 1 1.00 ms 2.0 KiB$`,
		`^allocations 2 50 ns 4.0 KiB\n of new memory 1 50 ns 2.0 KiB$`, `^missed donations 1 - 2.0 KiB\n\z`)
}

// entry is an event as a viewer sees it, in nanoseconds and with its track's name.
type entry struct {
	phase, name, track string
	begin, end         int64
	args               map[string]any
}

func readTrace(t *testing.T, r *Recorder) (entries []entry) {
	t.Helper()
	var text strings.Builder
	check(t, r.writeTrace(&text))
	var file struct {
		TraceEvents []struct {
			Ph, Name string
			Pid, Tid int
			Ts, Dur  float64
			Args     map[string]any
		}
	}
	check(t, json.Unmarshal([]byte(text.String()), &file))
	processes, threads := map[int]any{}, map[int]any{}
	for _, e := range file.TraceEvents {
		switch {
		case e.Ph == "M" && e.Name == "process_name":
			processes[e.Pid] = e.Args["name"]
		case e.Ph == "M" && e.Name == "thread_name":
			threads[e.Tid] = e.Args["name"]
		default:
			begin, length := int64(math.Round(e.Ts*1000)), int64(math.Round(e.Dur*1000))
			entries = append(entries, entry{e.Ph, e.Name, fmt.Sprint(processes[e.Pid], "/", threads[e.Tid]), begin, begin + length, e.Args})
		}
	}
	return entries
}

func TestTrace(t *testing.T) {
	var got []string
	for _, e := range readTrace(t, sample()) {
		got = append(got, fmt.Sprintf("%s %s %s %d-%d %v", e.track, e.phase, e.name, e.begin, e.end, e.args))
	}
	want := []string{
		"cpu:0/callers X allocate new 100000-100050 map[bytes:2048]",
		"cpu:0/callers C memory 100050-100050 map[active:5 cached:9]",
		"cpu:0/callers i free 200000-200000 map[bytes:2048]",
		"cpu:0/callers C memory 200000-200000 map[active:6 cached:9]",
		"cpu:0/callers i allocate reused 300000-300000 map[bytes:2048]",
		"cpu:0/callers C memory 300000-300000 map[active:7 cached:9]",
		"cpu:0/callers X submit 1000000-1000010 map[bytes:2048]",
		"cpu:0/callers X wait 2000000-5000000 map[bytes:2048]",
		"cpu:0/callers i missed donation 6000000-6000000 map[bytes:2048]",
		"cpu:0/queue 0 X compile matmul+tanh 0-30000 map[]",
		"cpu:0/queue 0 X matmul+tanh 1000000-3000000 map[bytes:3e+06 flops:5e+07 source:model.weft:7]",
		"cpu:0/queue 0 X matmul+tanh 4000000-6000000 map[bytes:3e+06 flops:5e+07 source:model.weft:7]",
		"cpu:0/queue 0 X transfer copy 8000000-9000000 map[bytes:2048]",
		"cpu:0/queue 0 X host function 10000000-10000500 map[bytes:2048]",
		"cpu:1/queue 0 X add 7000000-12000000 map[bytes:1e+06]",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSlicesOnATrackNeverOverlap(t *testing.T) {
	const writers, each = 4, 500
	r := NewRecorder(epoch)
	var group sync.WaitGroup
	for seed := range uint64(writers) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range each {
				e := happen(event.Kernel, "\"odd\\\n\xff", time.Duration(random.IntN(5000)-100), time.Duration(random.IntN(60)-5))
				e.Device, e.Queue = fmt.Sprint("cpu:", random.IntN(2)), random.IntN(3)-1
				r.Record(e)
			}
			r.Summary()
		})
	}
	group.Wait()
	entries, ends := readTrace(t, r), map[string]int64{}
	for _, e := range entries {
		if end, ok := ends[e.track]; e.begin < 0 || e.end < e.begin || ok && e.begin <= end {
			t.Fatalf("%+v follows a slice that ends at %d", e, end)
		}
		ends[e.track] = e.end
	}
	if _, ok := ends["cpu:1/queue 1, lane 2"]; !ok || len(entries) != writers*each || len(ends) > 100 {
		t.Errorf("%d slices on the tracks %v", len(entries), ends)
	}
}

func readPprof(t *testing.T, r *Recorder) *pprof.Profile {
	t.Helper()
	var data strings.Builder
	check(t, r.writePprof(&data))
	p, err := pprof.ParseData([]byte(data.String()))
	check(t, err)
	return p
}

func TestPprof(t *testing.T) {
	var text strings.Builder
	for _, s := range readPprof(t, sample()).Sample {
		fmt.Fprint(&text, s.Label["device"], s.Value)
		for _, l := range s.Location {
			f := l.Line[0].Function
			fmt.Fprintf(&text, " %s@%s:%d", strings.TrimPrefix(filepath.Ext(f.Name), "."), filepath.Base(f.Filename), l.Line[0].Line)
		}
		fmt.Fprintln(&text, " is", s.Location[0].Line[0].Function.Name)
	}
	const stack = ` sample@profile_test.go:\d+ TestPprof@profile_test.go:\d+ tRunner@testing.go:\d+ is `
	expectLines(t, text.String(), `\A(.*\n){8}\z`,
		`^\[cpu:0\] \[2 4000000 6000000 100000000 0 0\] @model.weft:7 @model.weft:7`+stack+`matmul\+tanh$`,
		`^\[cpu:1\] \[1 5000000 1000000 0 0 0\] @profile_test.go:\d+`+stack+`add$`,
		`\[1 1000000 2048 0 0 0\] .* is transfer copy$`, `\[0 0 0 0 2048 0\] .* is allocate new$`, `\[0 0 0 0 0 1\] .* is missed donation$`)
}

func TestGoToolPprofReadsIt(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testenv.Skip(t, "there is no go command")
	}
	if testing.Short() {
		t.Skip("go builds pprof on its first use")
	}
	dir := t.TempDir()
	check(t, sample().Save(dir))
	for flags, want := range map[string][]string{
		"-top":         {`^Type: time`, `^ 5ms .* 5ms .* add$`, `^ 4ms .* matmul\+tanh$`, `^ 0 .* 9ms .*\.sample$`},
		"-top -lines":  {`^ 4ms .* matmul\+tanh /src/model.weft:7$`, `^ 5ms .* add .*profile_test.go:\d+$`},
		"-list sample": {`\. 4ms \d+:.*// the traced call$`, `\. 5ms \d+:.*// the eager call$`},
		"-top -sample_index=calls -tagfocus=device=cpu:1": {`accounting for 1,`},
	} {
		args := slices.Concat([]string{"tool", "pprof"}, strings.Fields(flags), []string{filepath.Join(dir, PprofFile)})
		out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", flags, err, out)
		}
		expectLines(t, string(out), want...)
	}
}

func TestTotalsSurviveEveryLimit(t *testing.T) {
	const events = maxSpans + 1000
	r := NewRecorder(epoch)
	for i := range events {
		e := happen(event.Kernel, fmt.Sprint("k", i%(2*maxRows)), time.Duration(10*i), 3)
		e.Bytes, e.Callers = 1024, []uintptr{uintptr(i + 1)}
		r.Record(e)
	}
	late := happen(event.Transfer, "copy", 0, 1)
	late.Device = "cpu:9"
	r.Record(late)

	stacks := 0
	for _, row := range r.rows {
		stacks += len(row.stacks) - 1
	}
	if len(r.rows) != maxRows+2 || stacks != maxStacks || len(r.timeline.chunks)*chunkSpans != maxSpans {
		t.Errorf("%d rows, %d stacks and %d chunks", len(r.rows), stacks, len(r.timeline.chunks))
	}
	if got := r.Devices(); !slices.Equal(got, []string{"cpu:0", "cpu:9"}) {
		t.Errorf("the devices are %v", got)
	}
	if got, want := r.timeline.at(maxRows).title(), fmt.Sprint("k", maxRows); got != want {
		t.Errorf("the timeline calls %s %s", want, got)
	}
	expectLines(t, r.Summary(), fmt.Sprintf(`^kernels %d `, events), `^k0 cpu:0 - 17 `, fmt.Sprintf(`^\(other\) - - %d `, maxSpans/2),
		`dropped 1001\.`, `counted as \(other\)`, `without their callers`)
	var sums [3]int64
	for _, s := range readPprof(t, r).Sample {
		for i := range sums {
			sums[i] += s.Value[i]
		}
	}
	if want := [3]int64{events + 1, 3*events + 1, 1024 * events}; sums != want {
		t.Errorf("calls, time and bytes sum to %v, want %v", sums, want)
	}
	var trace strings.Builder
	check(t, r.writeTrace(&trace))
	if text := trace.String(); !strings.Contains(text, `"1001 events dropped"`) || !json.Valid([]byte(text)) {
		t.Errorf("the trace ends with %s", text[len(text)-500:])
	}
}

func TestSaving(t *testing.T) {
	t.Chdir(t.TempDir())
	dir, err := Prepare(filepath.Join("a", "b"))
	check(t, err)
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil || !filepath.IsAbs(dir) {
		t.Errorf("%s holds %v (%v)", dir, left, err)
	}
	check(t, os.Remove(dir))
	r := NewRecorder(epoch)
	check(t, r.Save(dir))
	r.Record(happen(event.Kernel, "late", 0, 1))
	saved, err := os.ReadFile(filepath.Join(dir, SummaryFile))
	check(t, err)
	if string(saved) != r.Summary() || len(readTrace(t, r))+len(readPprof(t, r).Sample) > 0 {
		t.Errorf("the summary went from\n%s\nto\n%s", saved, r.Summary())
	}

	check(t, os.MkdirAll(filepath.Join("taken", TraceFile), 0o777))
	for _, bad := range []string{filepath.Join(dir, SummaryFile), "taken"} {
		if _, err := Prepare(bad); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s gives %v", bad, err)
		}
	}
	if _, err := Prepare(""); !errors.Is(err, fault.Argument) {
		t.Errorf("no name gives %v", err)
	}
}

func BenchmarkRecord(b *testing.B) {
	r, e := NewRecorder(epoch), happen(event.Kernel, "matmul+tanh", 0, 1)
	e.Callers, e.Site = callers(), site.Caller()
	b.ReportAllocs()
	for b.Loop() {
		r.Record(e)
	}
}
