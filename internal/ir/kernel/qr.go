package kernel

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// QR is the routine that factorises matrices of shape (…, m, n) by Householder reflections, with
// LAPACK's signs. Let k be m if Complete is set, and otherwise min(m, n). The results are:
//
//	q      (…, m, k)  orthonormal columns
//	r      (…, k, n)  upper triangular, with a real diagonal
//	status (…)        not finite
type QR struct {
	onMatrices
	Complete bool
}

// Name implements [Routine].
func (QR) Name() string { return "qr" }

// String implements [Routine].
func (r QR) String() string { return fmt.Sprintf("qr(complete=%v)", r.Complete) }

// Results implements [Routine].
func (r QR) Results(args []*layout.Layout) []*layout.Layout {
	a, rank := args[0], len(args[0].Shape)
	q, triangle := slices.Clone(a.Shape), slices.Clone(a.Shape)
	k := a.Shape[rank-2]
	if !r.Complete {
		k = min(k, a.Shape[rank-1])
	}
	q[rank-1], triangle[rank-2] = k, k
	return []*layout.Layout{layout.Dense(a.Type, q), layout.Dense(a.Type, triangle), StatusLayout(a)}
}
