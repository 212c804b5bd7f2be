package stored

import (
	"io"
	"slices"
)

const (
	// Runs that start at most maxStride apart are moved a block at a time, gaps
	// and all, since a system call costs about as much as copying a page.
	maxStride = 4 << 10
	blockSize = 256 << 10
)

// Part is a range of an array along one axis. In the file that is a series of runs
// of bytes, one for each position along the axes that vary more slowly.
type Part struct {
	Array             // as if the runs had no gaps
	run, stride int64 // in bytes
}

// Whole returns all of a.
func (a Array) Whole() Part { return Part{a, a.Bytes(), a.Bytes()} }

// Part returns n positions along an axis, from start on. All must be in range.
func (a Array) Part(axis, start, n int) Part {
	if n == a.Shape[axis] {
		return a.Whole()
	}
	faster := a.Shape[axis+1:]
	if a.Fortran {
		faster = a.Shape[:axis]
	}
	step := int64(faster.Size()) * a.elementSize()
	p := Part{a, int64(n) * step, int64(a.Shape[axis]) * step}
	p.Offset += int64(start) * step
	p.Shape = slices.Clone(a.Shape)
	p.Shape[axis] = n
	return p
}

// Reader returns the part's bytes in file.
func (p Part) Reader(file io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(gatherer{p, file}, 0, p.Bytes())
}

// Writer returns the writer of the part's bytes to file, which must have its full size.
func (p Part) Writer(file File) io.Writer { return io.NewOffsetWriter(scatterer{p, file}, 0) }

// File is what a part is written to.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// walk cuts data, which is the part's bytes from at on, into pieces that take one
// system call each, and visits them with their places in the file. Block is nil for
// a piece within one run. For several runs, it is as long as they are with their gaps.
func (p Part) walk(data []byte, at int64, visit func(piece, block []byte, offset int64) error) (done int, err error) {
	var buffer []byte
	for done < len(data) {
		index, within, left := at/p.run, at%p.run, int64(len(data)-done)
		size, block := min(p.run-within, left), []byte(nil)
		if runs := min(left/p.run, blockSize/p.stride); within == 0 && runs > 1 && p.stride <= maxStride {
			span := int((runs-1)*p.stride + p.run)
			buffer = slices.Grow(buffer, span)
			size, block = runs*p.run, buffer[:span]
		}
		if err := visit(data[done:][:size], block, p.Offset+index*p.stride+within); err != nil {
			return done, err
		}
		done, at = done+int(size), at+size
	}
	return done, nil
}

type gatherer struct {
	Part
	file io.ReaderAt
}

func (g gatherer) ReadAt(data []byte, at int64) (int, error) {
	return g.walk(data, at, func(piece, block []byte, offset int64) error {
		if block == nil {
			return readFull(g.file, piece, offset)
		}
		err := readFull(g.file, block, offset)
		for from := int64(0); len(piece) > 0; from += g.stride {
			piece = piece[copy(piece, block[from:][:g.run]):]
		}
		return err
	})
}

type scatterer struct {
	Part
	file File
}

func (s scatterer) WriteAt(data []byte, at int64) (int, error) {
	return s.walk(data, at, func(piece, block []byte, offset int64) error {
		if block == nil {
			block = piece
		} else {
			if err := readFull(s.file, block, offset); err != nil {
				return err
			}
			for to := int64(0); len(piece) > 0; to += s.stride {
				piece = piece[copy(block[to:][:s.run], piece):]
			}
		}
		_, err := s.file.WriteAt(block, offset)
		return err
	})
}

// readFull drops the [io.EOF] that may come with a file's last byte.
func readFull(file io.ReaderAt, p []byte, offset int64) error {
	if n, err := file.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}
