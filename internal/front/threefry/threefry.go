// Package threefry is the Threefry-2x32 block cipher with 20 rounds, from Salmon,
// Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
//
// It takes a key and a counter, each two 32-bit words, and returns two random words.
// It is generic over the type of a word, which is a uint32 on the host and a graph's
// node in a kernel, so the two cannot disagree. It imports nothing from weft.
package threefry

import "math/bits"

// Arithmetic is what the cipher needs of 32-bit words of type W.
type Arithmetic[W any] interface {
	Word(v uint32) W
	Add(x, y W) W
	Xor(x, y W) W
	RotateLeft(x W, by int) W
}

// parity is XORed with the key's two words to make the third word of the key schedule.
const parity = 0x1BD11BDA

// rotations has the bit counts of the rounds. Groups of four rounds use the two rows in turn.
var rotations = [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}

// Encrypt returns the two random words for a counter. Under one key, different counters
// give different results. The key schedule is added in after every four rounds.
func Encrypt[W any, A Arithmetic[W]](a A, key, counter [2]W) [2]W {
	schedule := [3]W{key[0], key[1], a.Xor(a.Xor(key[0], key[1]), a.Word(parity))}
	x, y := a.Add(counter[0], key[0]), a.Add(counter[1], key[1])
	for i := range 5 {
		for _, by := range rotations[i%2] {
			x = a.Add(x, y)
			y = a.Xor(a.RotateLeft(y, by), x)
		}
		x = a.Add(x, schedule[(i+1)%3])
		y = a.Add(y, a.Add(schedule[(i+2)%3], a.Word(uint32(i+1))))
	}
	return [2]W{x, y}
}

// Block is Encrypt on the host.
func Block(key, counter [2]uint32) [2]uint32 { return Encrypt(host{}, key, counter) }

// Words returns the high and the low half of a seed or a counter.
func Words(v uint64) [2]uint32 { return [2]uint32{uint32(v >> 32), uint32(v)} }

type host struct{}

func (host) Word(v uint32) uint32               { return v }
func (host) Add(x, y uint32) uint32             { return x + y }
func (host) Xor(x, y uint32) uint32             { return x ^ y }
func (host) RotateLeft(x uint32, by int) uint32 { return bits.RotateLeft32(x, by) }
