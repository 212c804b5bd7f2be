// Package arrayio reads and writes arrays as .npy, .npz, safetensors, CSV and TSV,
// plain or gzipped. It reads a sharded safetensors checkpoint through its index, as
// one archive. The page docs/files.md gives each format's rules and limits.
//
//	                   on a path          on a reader or writer
//	one array          Load, Save         Read, Write
//	named arrays       LoadAll, SaveAll   ReadAll, WriteAll
//	headers, members   Open               OpenReader
//	a chunk at a time  File.Source, NewSink
//
// The binary formats keep shapes and types, and are read straight into the arrays'
// memory. CSV and TSV load as float64 with two axes: the
// delimiter, decimal mark, encoding, header and title rows are worked out from the
// text, and what could be read in two ways is an error that names the line, the
// column and the [Option] that settles it. Skipped lines and missing values are
// reported to the runtime's logger.
//
// # Errors
//
// An error about a file names it. With [errors.Is] it matches
//
//   - [weft.ErrArgument] for a malformed or ambiguous file and for a bad option,
//     with [io.ErrUnexpectedEOF] if the file is truncated or [io.EOF] if it is empty;
//   - [weft.ErrUnsupported] for a format or an element type that weft lacks;
//   - [weft.ErrShape] for rows of unequal length, or a shape that does not suit;
//   - [weft.ErrOutOfMemory] for an array that exceeds a memory limit;
//   - or else the error of the file system, the stream or the context.
package arrayio
