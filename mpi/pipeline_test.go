package mpi

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/testenv"
)

func init() { launched["tangled"] = tangled }

// tangled swaps random messages between all pairs of ranks. Some outgrow the rings, and each end
// may be staged or not. Every rank lists its next neighbour first, which deadlocks if that order is kept.
func tangled(r rank) {
	for round := range testenv.Scale(3, 40) {
		var sends, receives []collective.Message
		var want, blocks [][]byte
		own := rand.New(rand.NewPCG(uint64(round), uint64(r.Rank())))
		somewhere := func(size int) []byte {
			if round == 0 || own.IntN(2) == 0 {
				return make([]byte, size)
			}
			block, err := pages.AllocBlock(pages.MappedSize + size)
			r.must(err)
			blocks = append(blocks, block)
			return block[own.IntN(pages.MappedSize):][:size]
		}
		for i := 1; i < r.Size(); i++ {
			peer := (r.Rank() + i) % r.Size()
			for _, text := range randomMessages(round, r.Rank(), peer) {
				sends = append(sends, collective.Message{Rank: peer, Data: append(somewhere(len(text))[:0], text...)})
			}
			for _, text := range randomMessages(round, peer, r.Rank()) {
				receives, want = append(receives, collective.Message{Rank: peer, Data: somewhere(len(text))}), append(want, text)
			}
		}
		r.must(r.session.network.Swap(r.Context(), sends, receives))
		if !slices.EqualFunc(receives, want, func(m collective.Message, text []byte) bool { return bytes.Equal(m.Data, text) }) {
			r.Errorf("rank %d received other bytes in round %d", r.Rank(), round)
		}
		for _, block := range blocks {
			pages.FreeBlock(block)
		}
	}
}

// randomMessages returns what one rank sends to another in a round.
func randomMessages(round, from, to int) (all [][]byte) {
	source := rand.NewChaCha8([32]byte{byte(round), byte(from), byte(to)})
	numbers := rand.New(source)
	for _, size := range []int{1 + numbers.IntN(100), ringSize + numbers.IntN(pieceSize), pieceSize + round%3 - 1, 1 + numbers.IntN(pieceSize)} {
		all = append(all, make([]byte, size))
		_, _ = source.Read(all[len(all)-1]) // which never fails
	}
	return all
}
