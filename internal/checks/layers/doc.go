// Package layers holds the table of which packages may import which, and tests that the
// module keeps to it. It also checks that each internal package has a package comment.
//
// It has only tests, which read the module's source and import none of its packages.
package layers
