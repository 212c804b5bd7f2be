package pages

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTrack(t *testing.T) {
	block := func(size int) []byte {
		data, err := AllocBlock(size)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	early, unmapped := block(MappedSize), 0
	stop := Track(func(block []byte) { unmapped++; Free(block) })
	defer stop()

	var live [][]byte
	numbers, freed := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		live = append(live, block(MappedSize+numbers.IntN(2)*numbers.IntN(MappedSize)))
		if i := numbers.IntN(2 * len(live)); i < len(live) {
			FreeBlock(live[i])
			live, freed = slices.Delete(live, i, i+1), freed+1
		}
		for _, b := range live {
			if !IsTracked(b) || !IsTracked(b[:1]) || !IsTracked(b[len(b)-1:]) {
				t.Fatalf("a live block of %d bytes is not tracked", len(b))
			}
		}
	}
	if IsTracked(early) || IsTracked(block(MappedSize-1)) || IsTracked(make([]byte, MappedSize)) {
		t.Error("memory that is older, or on the heap, is tracked")
	}
	FreeBlock(early)
	Strand(live[0][5:6])
	FreeBlock(live[0])
	live[0][0] = 1 // which would fault if it were unmapped

	stop()
	for _, b := range live {
		FreeBlock(b)
	}
	if unmapped != freed {
		t.Errorf("%d tracked blocks were freed, and %d unmapped", freed, unmapped)
	}
}
