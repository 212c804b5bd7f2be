package graph

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// index finds a graph's equal nodes. It is a hash table with linear probing. A
// map would have to keep each node's key, and every pass that copies a graph builds an index.
type index struct {
	slots      []int32 // 1 + an ID, or 0. Their number is a power of two.
	key, other []byte
}

var seed = maphash.MakeSeed()

// find sets n's hash. It returns the slot of the equal node, or else the empty one that is to have n.
func (x *index) find(nodes []*Node, n *Node) *int32 {
	if 2*len(nodes) >= len(x.slots) {
		x.slots = make([]int32, max(16, 4<<bits.Len(uint(len(nodes)))))
		for _, old := range nodes {
			*x.probe(old.hash, func(int32) bool { return false }) = int32(old.ID) + 1
		}
	}
	x.key = n.appendIdentity(x.key[:0])
	n.hash = uint32(maphash.Bytes(seed, x.key))
	return x.probe(n.hash, func(id int32) bool {
		if nodes[id].hash != n.hash {
			return false
		}
		x.other = nodes[id].appendIdentity(x.other[:0])
		return bytes.Equal(x.key, x.other)
	})
}

// probe returns the first slot for a hash that is empty, or whose node matches.
func (x *index) probe(hash uint32, matches func(id int32) bool) *int32 {
	mask := uint32(len(x.slots) - 1)
	for x.slots[hash&mask] != 0 && !matches(x.slots[hash&mask]-1) {
		hash++
	}
	return &x.slots[hash&mask]
}

// appendIdentity appends bytes that are equal for equal nodes of one graph.
func (n *Node) appendIdentity(key []byte) []byte {
	key = n.AppendKey(key)
	for _, arg := range n.Args {
		key = appendInts(key, arg.ID)
	}
	if n.Rule != nil {
		key = appendInts(appendInts(key, int(n.Rule.As), len(n.Rule.Axes)), n.Rule.Axes...)
		for _, arg := range n.Rule.Args {
			key = appendInts(key, arg.ID)
		}
	}
	return key
}
