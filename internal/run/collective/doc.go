// Package collective runs one function on several devices at once, with collectives such as
// all-reduce between them. It is what PMap runs on.
//
// A function that was traced for one replica comes in, with a [Group] of devices.
// [Group.Map] plans it, [Program.Prepare] compiles it for each device, and [Call.Run]
// returns each replica's outputs.
//
// # Phases
//
// A plan is cut into phases. In each, every replica runs some kernels, and then the
// replicas carry out some collectives, here also called exchanges. For example, a training
// step has two phases: computing the gradients followed by their all-reduce, and then
// updating the weights.
//
// One goroutine takes all the replicas through the phases. A replica waits for another only
// through the semaphores of work that has already been submitted, so calls on overlapping
// groups cannot deadlock.
//
// A loop or a branch that has exchanges is a step between phases too. Its bodies are programs
// with phases of their own, and the same goroutine runs one of those for each step.
//
// # Transports
//
// A [Transport] carries the exchanges. [Local] does that among the devices of one process,
// with transfers and eager ops. A [World] joins several processes, called ranks, over a
// [Network] that only has to send and receive bytes. Before each call the ranks check that
// they are all about to run the same program, so that a mismatch is an error and not a
// hang.
//
// # Imports
//
// Of weft's packages it may import exec, hal, and those in internal/backend,
// internal/lower, internal/transform, internal/ir and internal/sys. From internal/front it takes only ops, for
// the kernels that merge and join arrays.
package collective
