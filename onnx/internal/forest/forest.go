// Package forest lays decision trees out as tables, which a device can evaluate without branches.
//
// [New] takes trees as a model's file lists them, and checks them. It rewrites every test as
// "column ≤ threshold", where a column is a feature in one of a few [Form]s. The [Forest] then gives the tables
// for two ways to find the leaf that a row reaches: a [Walk] from the root, and [Masks] that try every split at once.
//
// It may import internal/sys.
package forest

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// Ref is the number of a split, or else the complement of a leaf's, which is negative.
type Ref int32

// MaxItems bounds the splits, the leaves and the features, so that a Ref or a column fits 32 bits.
const MaxItems = 1 << 27

// Mode is how a split tests a feature. The numbers are those of ONNX's TreeEnsemble.
type Mode uint8

// The modes.
const (
	LessEqual Mode = iota
	Less
	GreaterEqual
	Greater
	Equal
	NotEqual
	Member
)

// Split is an inner node, as a file has it.
type Split struct {
	Mode        Mode
	MissingTrue bool // whether NaN passes the test
	Feature     int64
	Threshold   float64
	Members     []float64 // in place of the threshold, for [Member]
	True, False Ref
}

// Form is what is done to a feature before it is compared.
type Form struct {
	Negated bool
	// PassesNaN replaces NaN with -Inf, which is at most any threshold. Otherwise NaN fails every test.
	PassesNaN bool
}

// test leads to next[0] if a feature, in some form, is at most the threshold, and otherwise to next[1].
type test struct {
	threshold float64
	feature   int32
	form      int32
	next      [2]Ref
}

// Forest is some trees that have been checked. Its leaves are numbered afresh, from left to right.
type Forest struct {
	// Features is how many the input must have.
	Features int
	// Forms lists those in use. Column i*Features+j is feature j in form i.
	Forms []Form
	// Trees are in the order of the file.
	Trees []Tree
	// Leaves has the file's number for each leaf that can be reached.
	Leaves []int32
	// Overlaps is whether some trees have nodes in common.
	Overlaps bool

	tests  []test
	shares bool // whether several paths lead to one split or leaf
}

// Tree is one of a forest's. The zero value has no leaf, and may be used as padding.
type Tree struct {
	// Start and End are the range of its leaves, unless the forest overlaps.
	Start, End int
	// Depth is the most tests on a path.
	Depth int

	root Ref
}

func (f *Forest) column(t *test) int32 { return t.form*int32(f.Features) + t.feature }

// The progress of the search at a split.
const (
	unseen = iota
	open
	done
)

// visit is what the search knows of a split or a leaf.
type visit struct {
	state uint8
	depth int32
	ref   Ref // in the forest
}

type builder struct {
	*Forest
	source         []Split
	splits, leaves []visit
}

func invalid(format string, args ...any) error { return fault.New(fault.Argument, format, args...) }

// New checks the trees that start at some roots, and rewrites their tests. The references must be in range.
func New(splits []Split, leaves int, roots []Ref) (*Forest, error) {
	b := builder{&Forest{tests: make([]test, 0, len(splits)), Leaves: make([]int32, 0, leaves)}, splits, make([]visit, len(splits)), make([]visit, leaves)}
	for i, root := range roots {
		start := len(b.Leaves)
		if err := b.search(root); err != nil {
			return nil, invalid("tree %d: %v", i, err)
		}
		b.Trees = append(b.Trees, Tree{start, len(b.Leaves), int(b.at(root).depth), b.at(root).ref})
	}
	return b.Forest, nil
}

func (b *builder) at(r Ref) *visit {
	if r < 0 {
		return &b.leaves[^r]
	}
	return &b.splits[r]
}

// search adds a tree, depth first. It keeps a stack of its own, since a tree may be a chain of millions of splits.
func (b *builder) search(root Ref) error {
	type step struct {
		Ref
		leaving bool
	}
	leaves, tests := len(b.Leaves), len(b.tests) // of earlier trees
	for stack := append(make([]step, 0, 64), step{Ref: root}); len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch v := b.at(top.Ref); {
		case top.leaving:
			*v = b.rewrite(&b.source[top.Ref])
		case v.state == open:
			return invalid("its nodes form a cycle")
		case v.state == done:
			b.shares = true
			b.Overlaps = b.Overlaps || v.ref < 0 && int(^v.ref) < leaves || v.ref >= 0 && int(v.ref) < tests
		case top.Ref < 0:
			*v, b.Leaves = visit{state: done, ref: ^Ref(len(b.Leaves))}, append(b.Leaves, int32(^top.Ref))
		default:
			s := &b.source[top.Ref]
			if s.Feature < 0 || s.Feature >= MaxItems {
				return invalid("it tests feature %d", s.Feature)
			} else if len(b.tests)+len(s.Members) > MaxItems {
				return invalid("it exceeds the limit of %d splits", MaxItems)
			}
			v.state, b.Features = open, max(b.Features, int(s.Feature)+1)
			first, second := s.True, s.False
			if s.swaps() {
				first, second = second, first
			}
			if stack = append(stack, step{top.Ref, true}); first != second {
				stack = append(stack, step{Ref: second})
			}
			stack = append(stack, step{Ref: first})
		}
	}
	return nil
}

// swaps reports whether the split is false where the test that replaces it is true, as x > t is for x ≤ t.
func (s *Split) swaps() bool {
	return s.Mode == Less || s.Mode == Greater || s.Mode <= Greater && math.IsNaN(s.Threshold)
}

// rewrite adds the tests that stand for a split, whose children have been added.
func (b *builder) rewrite(s *Split) visit {
	yes, no := *b.at(s.True), *b.at(s.False)
	missing := no
	if s.MissingTrue || s.Mode == NotEqual {
		missing = yes
	}
	if s.swaps() || s.Mode == NotEqual {
		yes, no = no, yes
	}
	switch {
	case yes == no:
		return yes
	case s.Mode > Greater:
		members := s.Members
		if s.Mode != Member {
			members = []float64{s.Threshold}
		}
		members = slices.DeleteFunc(slices.Clone(members), math.IsNaN)
		slices.Sort(members)
		return b.membership(s.Feature, slices.Compact(members), yes, no, missing == yes)
	case math.IsNaN(s.Threshold): // every number fails the split
		return b.add(s.Feature, Form{PassesNaN: missing == yes}, math.Inf(1), yes, no)
	case s.Mode == Less || s.Mode == GreaterEqual:
		return b.add(s.Feature, Form{true, missing == yes}, -s.Threshold, yes, no)
	}
	return b.add(s.Feature, Form{false, missing == yes}, s.Threshold, yes, no)
}

// membership adds a binary search for the least member that a feature is at most. A last test asks whether it is also at least that.
func (b *builder) membership(feature int64, members []float64, yes, no visit, passesNaN bool) visit {
	if len(members) == 0 {
		return b.add(feature, Form{PassesNaN: !passesNaN}, math.Inf(1), no, yes)
	}
	var find func(low, high int) visit
	find = func(low, high int) visit {
		if middle := (low + high) / 2; low < high {
			return b.add(feature, Form{PassesNaN: passesNaN}, members[middle], find(low, middle), find(middle+1, high))
		} else if low < len(members) {
			return b.add(feature, Form{true, passesNaN}, -members[low], yes, no)
		}
		return no
	}
	b.shares = true
	return find(0, len(members))
}

func (b *builder) add(feature int64, form Form, threshold float64, yes, no visit) visit {
	i := slices.Index(b.Forms, form)
	if i < 0 {
		i, b.Forms = len(b.Forms), append(b.Forms, form)
	}
	b.tests = append(b.tests, test{threshold, int32(feature), int32(i), [2]Ref{yes.ref, no.ref}})
	return visit{done, 1 + max(yes.depth, no.depth), Ref(len(b.tests) - 1)}
}
