package mpi

import (
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

// Each word below is one rank's GPUs. A capital is a GPU's UUID, a digit is a GPU that has none, and a dash is the CPU.
// The driver's own tests have real ranks on CUDA.
func TestRanksDivideTheGPUs(t *testing.T) {
	for seen, want := range map[string]string{
		"ABCD ABCD":                "AB CD",
		"ABCD ABCD ABCD":           "A B CD",
		"ABCD ABCD ABCD ABCD ABCD": "A B C D A",
		"ABCD EFGH ABCD":           "AB EFGH CD",
		"AB CD":                    "AB CD",
		"AB BA CD C":               "A B D C",
		"AB A B":                   "AB A B",
		"AB - AB":                  "A - B",
		"AA AA":                    "A A",
		"0123 0123":                "01 23",
	} {
		words := strings.Fields(seen)
		got, members := make([]string, len(words)), make([]int, len(words))
		for i := range members {
			members[i] = i
		}
		inMemory(t, len(words), func(r rank) {
			r.host = host{ranks: r.seat, cores: r.seat, members: members}
			rt, letters := withGPUs(r, words[r.Rank()])
			g, err := r.Group(r.Context(), rt)
			r.must(err)
			for _, d := range g.Devices() {
				got[r.Rank()] += letters[d]
			}
		})
		if got := strings.Join(got, " "); got != want {
			t.Errorf("ranks that see %s have %s, want %s", seen, got, want)
		}
	}
}

func withGPUs(r rank, word string) (*weft.Runtime, map[*weft.Device]string) {
	rt := testrt.Open(r)
	letters := map[*weft.Device]string{rt.DefaultDevice(): "-"}
	for i, letter := range strings.Split(strings.Trim(word, "-"), "") {
		impl := testdevice.New(testdevice.Config{Info: driver.Info{Kind: driver.KindGPU, UUID: strings.Trim(letter, "0123")}})
		d, err := access.HAL.NewDevice(impl, i, 0)
		r.must(err)
		r.must(rt.Manager().Register(d))
		rt, letters[d] = rt.On(d), letter
	}
	return rt, letters
}
