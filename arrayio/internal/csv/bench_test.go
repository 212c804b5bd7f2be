package csv

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/decimal"
	"github.com/weft/weft/arrayio/internal/source"
)

// scanWithStrconv does the least that could replace decimal.Scan: it knows only the
// decimal point, and its conversion to a string stays on the stack.
func scanWithStrconv(text []byte, _ byte) (float64, int) {
	n := 0
	for n < len(text) && text[n] != ',' && text[n] != '\n' {
		n++
	}
	value, err := strconv.ParseFloat(string(text[:n]), 64)
	if err != nil {
		return 0, 0
	}
	return value, n
}

// BenchmarkAgainstStrconv loads a file of 50 MB with package decimal and with
// strconv.ParseFloat in turn, and reports the ratio of their median times.
func BenchmarkAgainstStrconv(b *testing.B) {
	defer func() { scanNumber = decimal.Scan }()
	for _, c := range [][2]string{{"two-decimals", "%.2f"}, {"17-digits", "%.17g"}, {"savetxt", "%.18e"}, {"integers", "%.0f"}} {
		b.Run(c[0], func(b *testing.B) {
			rt, err := weft.Open()
			if err != nil {
				b.Fatal(err)
			}
			defer rt.Close()
			path := writeTable(b, c[1])
			var times [2][]float64
			var results [2]bytes.Buffer
			for b.Loop() {
				for i, scan := range []func([]byte, byte) (float64, int){decimal.Scan, scanWithStrconv} {
					scanNumber = scan
					times[i] = append(times[i], timeLoad(b, rt, path, &results[i]))
				}
			}
			if !bytes.Equal(results[0].Bytes(), results[1].Bytes()) {
				b.Fatal("the values differ")
			}
			slices.Sort(times[0])
			slices.Sort(times[1])
			ours, theirs := times[0][len(times[0])/2], times[1][len(times[1])/2]
			b.ReportMetric(0, "ns/op") // which would count both
			b.ReportMetric(1000*ours, "decimal-ms")
			b.ReportMetric(1000*theirs, "strconv-ms")
			b.ReportMetric(theirs/ours, "speedup")
		})
	}
}

// writeTable returns the path of a file with ten cells in each row.
func writeTable(b *testing.B, format string) string {
	var text []byte
	for rng := rand.New(rand.NewPCG(1, 1)); len(text) < 50e6; text[len(text)-1] = '\n' {
		for range 10 {
			text = fmt.Appendf(text, format+",", 100*rng.NormFloat64())
		}
	}
	path := filepath.Join(b.TempDir(), "x.csv")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		b.Fatal(err)
	}
	return path
}

// timeLoad returns the seconds from opening the file to having the array, whose bytes it leaves in result.
func timeLoad(b *testing.B, rt *weft.Runtime, path string, result *bytes.Buffer) float64 {
	start := time.Now()
	f, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	x, err := Read(rt, source.Plain(b.Context(), f), Options{}, func(warning string) { b.Error(warning) })
	elapsed := time.Since(start)
	defer x.Free()
	if result.Reset(); err == nil {
		err = weft.WriteRaw(b.Context(), result, x)
	}
	if err != nil {
		b.Fatal(err)
	}
	return elapsed.Seconds()
}
