// Package forest lays decision trees out as tables, which a device can evaluate without branches.
//
// [New] takes trees as a model's file lists them, and checks them. It rewrites every split as tests of the one kind
// "column ≤ threshold", where a column is a feature in one of a few [Form]s, or else an [Indicator]. The [Forest] then gives
// the tables for two ways to find the leaf that a row reaches: a [Walk] from the root, and [Masks] that try every test at once.
//
// It may import internal/sys.
package forest

import (
	"fmt"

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

// Forest is some trees that have been checked. Its leaves are numbered afresh, from left to right.
type Forest struct {
	// Features is how many the input must have.
	Features int
	// Forms and Indicators are those in use. The columns are all the features in each form, and then the indicators.
	Forms      []Form
	Indicators []Indicator
	// Trees are in the order of the file.
	Trees []Tree
	// Leaves has the file's number for each leaf that can be reached.
	Leaves []int32
	// Overlaps is whether some trees have nodes in common.
	Overlaps bool

	tests []test
}

// Tree is one of a forest's. The zero value has no leaf, and may be used as padding.
type Tree struct {
	// Start and End are the range of its leaves, unless the forest overlaps.
	Start, End int
	// Depth is the most tests on a path.
	Depth int

	root Ref
}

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
	indicators     map[Indicator]int32
}

func invalid(format string, args ...any) error { return fault.New(fault.Argument, format, args...) }

// New checks the trees that start at some roots, and rewrites their tests. The references must be in range.
func New(splits []Split, leaves int, roots []Ref) (*Forest, error) {
	b := builder{
		Forest: &Forest{tests: make([]test, 0, len(splits)), Leaves: make([]int32, 0, leaves)},
		source: splits, splits: make([]visit, len(splits)), leaves: make([]visit, leaves), indicators: make(map[Indicator]int32),
	}
	for i, root := range roots {
		start := len(b.Leaves)
		if err := b.search(root); err != nil {
			return nil, fmt.Errorf("tree %d: %w", i, err)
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
			if *v = b.rewrite(&b.source[top.Ref]); len(b.tests) > MaxItems {
				return invalid("it exceeds the limit of %d splits", MaxItems)
			}
		case v.state == open:
			return invalid("its nodes form a cycle")
		case v.state == done:
			b.Overlaps = b.Overlaps || v.ref < 0 && int(^v.ref) < leaves || v.ref >= 0 && int(v.ref) < tests
		case top.Ref < 0:
			*v, b.Leaves = visit{state: done, ref: ^Ref(len(b.Leaves))}, append(b.Leaves, int32(^top.Ref))
		default:
			s := &b.source[top.Ref]
			if s.Feature < 0 || s.Feature >= MaxItems {
				return invalid("it tests feature %d", s.Feature)
			}
			v.state, b.Features = open, max(b.Features, int(s.Feature)+1)
			left, right := s.sides()
			stack = append(stack, step{top.Ref, true}, step{Ref: right}, step{Ref: left})
		}
	}
	return nil
}
