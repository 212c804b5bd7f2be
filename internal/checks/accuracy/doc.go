// Package accuracy checks the math functions against their documented error bounds, through
// the public API and on every instruction set. The references are outside test vectors and
// arithmetic in higher precision.
//
// To measure the worst errors on more operands, run
//
//	go test ./internal/checks/accuracy -run Sweep -v -samples 100000
//
// It has only tests, which may import any package of the module.
package accuracy
