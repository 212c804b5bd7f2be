package source

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/weft/weft/internal/sys/fault"
)

const (
	gzipHeader = 10

	// MaxExpansion is deflate's best ratio: a match of 258 bytes in two bits.
	MaxExpansion = 258 * 4
)

// isGzip looks past the magic number, since a safetensors file starts with a size
// that may equal it. The brace that follows that size is never gzip's ninth byte.
func isGzip(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\x1f\x8b")) && (len(start) < 9 || start[8] != '{')
}

// expanded is the content of a gzip stream.
type expanded struct {
	in *input
	z  *gzip.Reader
}

// gunzip expands in, of which start has been read already.
func gunzip(in *input, start []byte) (io.Reader, error) {
	z, err := gzip.NewReader(bufio.NewReaderSize(io.MultiReader(bytes.NewReader(start), in), 64<<10))
	return expanded{in, z}, explainGzip(err)
}

func (e expanded) Read(p []byte) (int, error) {
	if err := context.Cause(e.in.ctx); err != nil {
		return 0, err
	}
	n, err := e.z.Read(p)
	return n, explainGzip(err)
}

func explainGzip(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Truncated("its gzip stream ends early")
	case corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		return fault.New(fault.Argument, "the file is damaged: %w", err)
	}
	return err
}
