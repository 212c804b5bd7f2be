// Package doctest checks that the code, commands and links in README.md and docs still
// work, and print what the pages say.
//
// A page's blocks run in order, in one folder that starts with the digits example
// and the model scores.onnx in it. What is done with a block depends on the words after its opening fence:
//
//   - go: it is compiled and run. It is a whole program, or else statements, perhaps
//     after some imports. Those have ctx, rt and check(err), and the common packages.
//     The comment after each call of fmt.Print is the line that it must print.
//   - console: each line after "$ " is a command, and the lines below it are its
//     output. With "console fails" the status must be 1. With "console varies" the
//     output depends on the machine, and the command only has to succeed.
//   - python: it is a weft program, saved under the name that its first comment
//     starts with. A command on the page must use it.
//   - sh: it cannot be run in a test, as it installs, tests, measures or needs a
//     cluster. Its syntax, packages and benchmarks are checked, and -v lists it.
//   - text, or nothing: it is left alone.
//
// Links are checked in every Markdown file of the repository.
//
// It has only tests, which may import any package of the module.
package doctest
