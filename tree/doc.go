// Package tree lets weft work on arrays that are kept in Go values of your own, such as
// the layers of a model and the state of its optimiser.
//
// A tree is any nesting of structs, pointers, slices, arrays, maps and interfaces around
// [*weft.Array], which is a tree too. Its leaves are the arrays that are not nil, in the order of
// the fields, of the elements and of the sorted keys. Unexported and embedded fields count like any other.
// Whatever else a tree holds passes through.
//
// No function changes the tree that it is given, and a result has slices, maps and pointers of its own.
// A pointer that a tree holds twice is one part of it, with one set of leaves, and stays shared in the result.
// That is how to tie weights. An array that is held twice is simply two leaves.
//
// Values of the standard library and of weft that have unexported fields, such as a time.Time or
// a *weft.Runtime, are passed on as they are, and must hold no arrays.
//
// # Tags
//
// A field's tag `tree:"name"` gives it another name in paths. The tag `tree:"-"` leaves the field out
// of the tree: it is passed on as it is, and any arrays in it are not leaves.
//
// # Errors
//
// A function that returns only a tree reports a failure as weft's ops do: every leaf of its result
// carries the error, and [Err] finds it. A cycle, or trees that do not match, is [weft.ErrArgument] with
// the path, such as "layers.0.weight". So is a tree that is more than 10,000 steps deep, or that has more than
// 1,048,576 pointers, slices and entries of maps.
//
// This package may import the root, front/bridge, ir and sys.
package tree
