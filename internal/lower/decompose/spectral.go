package decompose

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/decompose/blocked"
	"github.com/weft/weft/internal/sys/fault"
)

func decomposeEigh(b builder, r kernel.Routine, args []node) []node {
	if args[0].Shape.Size() == 0 {
		return b.emptySpectrum(r, args)
	}
	s := blocked.Eigh(b.Graph, args[0])
	return []node{s.Values, s.Left, b.spectrumStatus(s)}
}

func decomposeSVD(b builder, r kernel.Routine, args []node) []node {
	if args[0].Shape.Size() == 0 {
		return b.emptySpectrum(r, args)
	}
	s := blocked.SVD(b.Graph, args[0], r.(kernel.SVD).Full)
	return []node{s.Values, s.Left, b.Adjoint(s.Right), b.spectrumStatus(s)}
}

func (b builder) spectrumStatus(s blocked.Spectrum) node {
	return b.status(requirement{s.Finite, fault.MatrixNotFinite}, requirement{s.Converged, fault.MatrixNotConverged})
}

// emptySpectrum returns the results for matrices with no elements. As in NumPy, the full U of a matrix with no columns is the identity.
func (b builder) emptySpectrum(r kernel.Routine, args []node) (results []node) {
	for _, l := range r.Results(graph.Layouts(args)) {
		if len(l.Shape) == len(args[0].Shape) {
			results = append(results, b.Identity(l.Type, l.Shape))
		} else {
			results = append(results, b.Broadcast(b.Const(dtype.Scalar{Type: l.Type}), l.Shape))
		}
	}
	return results
}
