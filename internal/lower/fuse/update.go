package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
)

// The fuser computes a node where it is used, which may be long after its place in the
// graph. A row that is read from an array before an update of it would then be read
// after the update, and the array could not be overwritten. So such a row is stored first.
// This only makes aliasing likely. Whether it is safe is for [Plan.Alias] to decide.

// markUpdated finds the arrays that are worth updating in place.
func (f *fuser) markUpdated(b graph.Body) {
	if !b.Has(func(n *graph.Node) bool { return n.Base() != nil }) {
		return
	}
	live := b.Live()
	for _, n := range b.Nodes {
		// A launch that saves a row costs more than copying a small array does.
		if base := n.Base(); base != nil && live[n.ID] && base.Shape.Size() > 4*f.LaunchPoints {
			for base.Kind == graph.Reshape {
				base = base.Args[0]
			}
			f.of(base).updated = f.of(base)
		}
	}
}

// isPartOf reports whether n is small beside an array, so that storing n beats copying that.
func (n *node) isPartOf(array *node) bool { return 2*n.Shape.Size() <= array.Shape.Size() }

// noteUpdate records that the groups which are open so far run after the base of n has changed.
func (f *fuser) noteUpdate(n *node) {
	if array := f.of(n.Base()).updated; array != nil {
		array.changedFor = len(f.groups)
	}
}

// readsTooLate reports whether computing n where it is used would read an array after
// an update of that. In any case it keeps n from being stored by a group that runs so late.
func (f *fuser) readsTooLate(n *node) (late bool) {
	for _, arg := range n.Args {
		if n.Kind == graph.Gather {
			arg = underViews(arg)
		}
		array := f.of(arg).updated
		if array == nil || array.changedFor == 0 || !n.isPartOf(array) {
			continue
		}
		if n.pinned || slices.ContainsFunc(n.uses, func(u *use) bool { return u.group.id < array.changedFor && !u.readsOwnPiece() }) {
			n.readers, late = max(n.readers, array.changedFor), true
		}
	}
	return late
}

// readsOwnPiece reports whether u reads just the elements that its group overwrites, as x[i] += 1 does.
func (u *use) readsOwnPiece() bool {
	n, g := u.node, u.group
	return n.Kind == graph.View && g.written != nil && g.written.Base() == n.Args[0] && g.inner == nil && len(g.pieces) == 1 &&
		g.pieces[0].part.View != nil && graph.SameView(g.pieces[0].part.View, n.View()) && u.index.equal(g.whole())
}
