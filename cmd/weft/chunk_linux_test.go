package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testrt"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveTable writes a float32 table without holding it, and returns its rows' norms.
func saveTable(t testing.TB, rt *weft.Runtime, path string, rows, columns int) (norms []float64) {
	sink, err := arrayio.NewSink(path)
	must(t, err)
	defer sink.Close()
	const most = 1000
	data := make([]float32, most*columns)
	for start := 0; start < rows; start += most {
		n := min(most, rows-start)
		for i := range n {
			squares := 0
			for j := range columns {
				v := (start+i)%9973 + j%7
				data[i*columns+j], squares = float32(v), squares+v*v
			}
			norms = append(norms, math.Sqrt(float64(squares)))
		}
		chunk := weft.FromSlice(rt, data[:n*columns], n, columns)
		must(t, sink.Put(t.Context(), chunk, 0, start, rows))
		chunk.Free()
	}
	must(t, sink.Commit())
	return norms
}

// BenchmarkRowNorms streams a file under a limit of 256 MB, and fails if the whole
// process ever holds twice that.
func BenchmarkRowNorms(b *testing.B) {
	for name, rows := range map[string]int{"1GB": 1 << 18, "4GB": 1 << 20} {
		b.Run(name, func(b *testing.B) {
			const columns = 1024
			rt, dir := testrt.Open(b), b.TempDir()
			x, y := filepath.Join(dir, "x.npy"), filepath.Join(dir, "y.npy")
			want := saveTable(b, rt, x, rows, columns)
			b.SetBytes(int64(rows) * columns * 4)
			var peak float64
			for b.Loop() {
				cmd := exec.CommandContext(b.Context(), "weft", "run", "-e", "sqrt(sum(x * x, axis=1))", "x="+x, "-o", y, "--chunk", "auto", "--memory-limit", "256MB")
				cmd.Stderr = os.Stderr
				must(b, cmd.Run())
				peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
			}
			b.ReportMetric(peak, "peak-MB")
			norms, err := arrayio.Load(b.Context(), rt, y)
			must(b, err)
			got, err := weft.ToSlice[float32](norms)
			must(b, err)
			if peak >= 512 || len(got) != rows {
				b.Fatalf("%d norms took %.0f MB", len(got), peak)
			}
			for i := range want {
				if !(math.Abs(float64(got[i])-want[i]) <= 1e-6*want[i]) {
					b.Fatalf("row %d has the norm %v, not %v", i, want[i], got[i])
				}
			}
		})
	}
}
