// Package proptest checks a device on random programs. [Run] takes a runtime, and reports
// each failure as a short listing of a program, with the seed that repeats it.
//
// A program is built one op at a time through the public API. Each op runs eagerly, and a
// naive evaluator checks its result. The evaluator has its own promotion, broadcasting and
// indexing. It is given the op's actual operands, so errors never add up, and each bound is
// that of one op.
//
// The program is then compiled, and must give the eager results bit for bit, except that
// any NaN stands for any other. The exception is a reduction or product whose result
// depends on the order of its terms. Such a node is called loose. It becomes an extra
// output that is checked against its bound, and the ops after it are run eagerly again from
// the compiled value. Many programs hold only small whole numbers, whose sums are exact in
// any order, so that fusion across reductions is checked bit for bit too.
//
// Three more checks follow:
//
//   - Donating some of the arguments must change no result.
//   - If the program computes from closed-over arrays alone, it is traced for two shapes,
//     which may share that work.
//   - Every eager result must still have its value, since nothing may write to an array.
//
// With [Config.Mapped], the program is compiled under one or two VMaps with random axes. Each
// member of the batch has arguments of its own, and must get what eager calls on those give.
//
// With [Config.Control], programs have loops and branches, whose bodies are made by the same
// moves. The evaluator takes such a body through every step, op by op, and the eager call must
// match that bit for bit. A body avoids loose nodes. If one turns loose at some step all the same,
// the loop's results are loose, and are checked only for being the same in each call.
//
// # Adding an op
//
// An elementwise op is a row in elementwise.go, and a reduction is a row in reduce.go. Any
// other op is a method of generator, with a row in moves.
//
// # Long runs
//
// A program depends only on its seed and the limits in [Config]. WEFT_PROPTEST_SEED and
// WEFT_PROPTEST_COUNT override the first seed and the number of programs.
//
// # Imports
//
// It may import the root package and those in internal/ir. It must not import weft's own op
// library, whose rules it is there to check.
package proptest
