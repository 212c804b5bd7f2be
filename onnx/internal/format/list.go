package format

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// ONNX does not pack the lists of an attribute, so each item is a field with a tag of its own. A forest has
// millions of them. This file takes them in tight loops, and leaves anything unusual to the general reader.

// The tags of an item in each list.
const (
	floatTag  = 7<<3 | byte(protowire.Fixed32Type)
	intTag    = 8<<3 | byte(protowire.VarintType)
	stringTag = 9<<3 | byte(protowire.BytesType)
)

// attributeFields is [reader.message] for an attribute. It adds most items to a's lists itself, and does not yield those.
func (r *reader) attributeFields(f field, a *Attribute) iter.Seq[field] {
	r.message(f)
	return func(yield func(field) bool) {
		for s := f.span; s.start < s.end && r.err == nil; {
			if n := r.appendItems(a, r.peek(s, 1), s.size()); n > 0 {
				s.start += int64(n)
			} else if f := r.next(&s); r.err != nil || !yield(f) {
				return
			}
		}
	}
}

// appendItems takes the items that data starts with, and returns their size. The attribute has some bytes left, counting those.
func (r *reader) appendItems(a *Attribute, data []byte, left int64) int {
	rest := data
	if len(rest) > 0 && rest[0] == floatTag {
		list := reserve(r, a.Floats, left/5, 4)
		for ; len(rest) >= 5 && rest[0] == floatTag; rest = rest[5:] {
			list = append(list, math.Float32frombits(binary.LittleEndian.Uint32(rest[1:])))
		}
		a.Floats = list
	} else if len(rest) > 0 && rest[0] == intTag {
		list := reserve(r, a.Ints, left/2, 8)
		for len(rest) >= 2 && rest[0] == intTag {
			number, n := binary.Uvarint(rest[1:])
			if n <= 0 {
				break
			}
			list, rest = append(list, int64(number)), rest[1+n:]
		}
		a.Ints = list
	}
	var recent [2]string // a tree's modes are a few words, over and over
	for len(rest) > 0 && rest[0] == stringTag && r.spend(32) {
		text, n := protowire.ConsumeBytes(rest[1:])
		if n < 0 {
			break
		} else if string(text) != recent[0] {
			if recent[0], recent[1] = recent[1], recent[0]; string(text) != recent[0] && r.spend(int64(n)) {
				recent[0] = string(text)
			}
		}
		a.Strings, rest = append(a.Strings, recent[0]), rest[1+n:]
	}
	return len(data) - len(rest)
}

// reserve makes room in a list for as many items of some size as may still come, so that it is not copied as it grows.
func reserve[T any](r *reader, list []T, items, size int64) []T {
	if int64(cap(list)-len(list)) >= items || !r.spend((int64(len(list))+items)*size) {
		return list
	}
	return slices.Grow(list, int(items))
}
