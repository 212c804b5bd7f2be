package graph

import "github.com/weft/weft/internal/ir/layout"

// Sketch traces a function as weft.PMap would for some number of replicas, on
// arguments with the given layouts, for a caller that wants to study its graph and
// not to run it. The runtime is a *weft.Runtime, and f is what weft.PMap takes. The
// root package provides the function.
var Sketch func(runtime, f any, replicas int, args []*layout.Layout) (g *Graph, outputs []*Node, err error)
