// Package layout does the arithmetic of shapes, strides and views. It never touches an
// element.
//
// Shapes and axes come in as users give them, and are checked here. What goes out is one
// of:
//
//   - a [Shape], the length of each axis;
//   - a [View], which maps each index of a new shape to an index of an old one;
//   - a [Layout], which maps each index to a position in memory.
//
// For example, a dense array of shape (3, 4) has the strides (4, 1). Its slice x[1:, ::2]
// is the view of shape (2, 2) whose index (i, j) reads (1+i, 2j). [Layout.View] combines
// the two into the strides (4, 2) and the offset 4.
//
// Of weft's packages it may import only dtype and those in internal/sys.
package layout
