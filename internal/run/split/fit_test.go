package split

import "testing"

func TestFitFindsNearlyTheLongestInFewTries(t *testing.T) {
	for name, need := range map[string]func(n int64) int64{
		"linear":    func(n int64) int64 { return 400 * n },
		"offset":    func(n int64) int64 { return 50_000 + 400*n },
		"quadratic": func(n int64) int64 { return 4 * n * n },
		"both":      func(n int64) int64 { return 50_000 + 1000*n + n*n },
	} {
		for bytes := int64(100_000); bytes < 1<<34; bytes *= 3 {
			const most = 1_000_000
			tries := 0
			n, err := Fit(most, bytes, func(n int) (int64, error) { tries++; return need(int64(n)), nil })
			if longer := int64(n + n/3 + 1); err != nil || n < 1 || n > most || tries > 24 ||
				need(int64(n)) > bytes || longer <= most && need(longer) <= bytes {
				t.Errorf("%s in %d bytes: got %d and %v in %d tries", name, bytes, n, err, tries)
			}
		}
	}
}

func TestFitWhenNothingFits(t *testing.T) {
	need := func(n int) (int64, error) { return 1<<20 + 100*int64(n), nil }
	for _, bytes := range []int64{-1, 0, 1 << 19} {
		if n, err := Fit(1<<20, bytes, need); err != nil || n < 1 || n > 1000 {
			t.Errorf("in %d bytes got %d and %v", bytes, n, err)
		}
	}
}
