package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// QRMode says which factors [QR] returns for matrices of shape (m, n), with k = min(m, n).
type QRMode int

// The modes, which NumPy calls "reduced", "complete" and "r".
const (
	QRReduced  QRMode = iota // q is (m, k), and r is (k, n)
	QRComplete               // q is (m, m), and r is (m, n)
	QROnlyR                  // q is nil, and r is (k, n)
)

// QRConfig holds the options of [QR]. The zero value gives the reduced factors.
type QRConfig struct{ Mode QRMode }

// QR factorises each matrix as q·r, where q has orthonormal columns and r is upper triangular. It uses
// Householder reflections with LAPACK's signs, so r's diagonal is real but may be negative.
//
// The errors in q·r and in qᴴ·q are a modest multiple of the type's precision, whatever the
// rank and the condition of a. A NaN or an infinity is [ErrNotFinite].
//
// The factors have a gradient if the first min(m, n) columns of a are independent.
func QR(a *weft.Array, config ...QRConfig) (q, r *weft.Array) {
	a, c := configure("qr", a, config)
	if c.Mode < QRReduced || c.Mode > QROnlyR {
		a = root.Fail("qr", fault.New(fault.Argument, "%d is not a QRMode", c.Mode))
	}
	op := ops.QR.With(ops.QRAttrs{Complete: c.Mode == QRComplete, OnlyR: c.Mode == QROnlyR})
	if c.Mode == QROnlyR {
		return nil, root.ApplySeveral(op, 1, []*weft.Array{a})[0]
	}
	factors := root.ApplySeveral(op, 2, []*weft.Array{a})
	return factors[0], factors[1]
}
