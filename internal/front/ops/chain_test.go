package ops

import "testing"

func TestCheapestSplits(t *testing.T) {
	if at := cheapestSplits([]int{10, 100, 5, 50})[0][3]; at != 2 {
		t.Errorf("three matrices are split at %d, not as (AB)C", at)
	}
	if at := cheapestSplits([]int{50, 5, 100, 10})[0][3]; at != 1 {
		t.Errorf("their transposes are split at %d, not as A(BC)", at)
	}
	// The two thin matrices in the middle must not be multiplied by each other, which would make a large one.
	if s := cheapestSplits([]int{2, 90, 1, 90, 3}); s[0][4] != 2 {
		t.Errorf("four matrices are split at %d, not as (AB)(CD)", s[0][4])
	}
}
