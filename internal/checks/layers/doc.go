// Package layers holds the table of which packages may import which, and the tests
// that keep the module to it.
package layers
