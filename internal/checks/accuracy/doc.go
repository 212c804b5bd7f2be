// Package accuracy has only tests. They hold the functions of floats to their
// documented error bounds, through the public API and on every instruction set.
//
// To measure the worst errors on more operands, run
//
//	go test ./internal/checks/accuracy -run Sweep -v -samples 100000
package accuracy
