package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/mpitest"
)

const rounds = 9

func init() { launched["timed"] = timed }

// timed is to weft what testdata/allreduce.c is to C. It times whole calls, with their agreement and their result's memory.
func timed(r rank) {
	var size, calls int
	_, err := fmt.Sscan(os.Getenv("WEFT_TEST_WORK"), &size, &calls)
	r.must(err)
	rt, g := r.group(1)
	total, x := weft.PMap(g, sum), g.Shard(rt.Ones(weft.Float32, 1, size/4), 0)
	for range rounds {
		began := time.Now()
		for range calls {
			out, err := total.Call(r.Context(), x)
			r.must(err)
			out[0].Free()
		}
		if r.Rank() == 0 {
			fmt.Println("ns", time.Since(began).Nanoseconds()/int64(calls))
		}
	}
}

// BenchmarkSum runs jobs of two ranks, by turns in weft and in C, and reports the medians of their rounds.
func BenchmarkSum(b *testing.B) {
	for _, l := range []mpitest.Launcher{mpitest.OpenMPI, mpitest.MPICH} {
		peer := filepath.Join(b.TempDir(), "allreduce")
		output(b, exec.Command(l.Find(b).Compiler, "-O2", "-o", peer, "testdata/allreduce.c"))
		for _, work := range [][2]int{{8, 10000}, {4 << 10, 5000}, {64 << 10, 1000}, {256 << 10, 500}, {16 << 20, 10}} {
			b.Run(fmt.Sprintf("%s/%d", l.Name, work[0]), func(b *testing.B) {
				var ours, theirs []float64
				for b.Loop() {
					ours = append(ours, times(b, launch(b, l, 2, "timed", fmt.Sprint("WEFT_TEST_WORK=", work[0], work[1])))...)
					theirs = append(theirs, times(b, l.Command(b.Context(), 2, peer, strconv.Itoa(work[0]), strconv.Itoa(work[1]), strconv.Itoa(rounds)))...)
				}
				median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
				b.ReportMetric(median(ours), "ns/op")
				b.ReportMetric(median(theirs), "C-ns/op")
				b.ReportMetric(median(ours)/median(theirs), "×C")
			})
		}
	}
}

func output(t testing.TB, cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func times(b *testing.B, cmd *exec.Cmd) (times []float64) {
	for line := range strings.Lines(output(b, cmd)) {
		var ns float64
		if _, err := fmt.Sscanf(line, "ns %f", &ns); err == nil {
			times = append(times, ns)
		}
	}
	return times
}
