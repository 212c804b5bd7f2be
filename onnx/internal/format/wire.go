package format

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// This file walks the fields of protocol buffers that lie in a file, without reading the long ones.

const (
	blockBytes = 16 << 10 // what one read of the file takes
	// maxDescription bounds the memory for all of a model but its tensors' elements. A forest of ten million nodes needs a quarter of it.
	maxDescription = 4 << 30
)

// span is a stretch of the file.
type span struct{ start, end int64 }

func (s span) size() int64 { return s.end - s.start }

// field is one field of a message. It has a number or, if its type is bytes, a span.
type field struct {
	id     protowire.Number
	wire   protowire.Type
	number uint64
	span
}

// reader reads messages. After its first failure it finds no more fields, so callers check err once, at the end.
type reader struct {
	ctx  context.Context
	file io.ReaderAt
	err  error

	block []byte
	at    int64 // where block starts
	spent int64
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func invalid(format string, args ...any) error { return fault.New(fault.Argument, format, args...) }

func (r *reader) failAt(at int64, what string) {
	r.fail(invalid("this is not an ONNX model, or it is damaged: at byte %d, %s", at, what))
}

// spend accounts for memory that the caller is about to take, and reports whether it may.
func (r *reader) spend(bytes int64) bool {
	const step = 32 << 20
	before := r.spent
	if r.spent += bytes; r.spent > maxDescription {
		r.fail(fault.New(fault.Unsupported, "the model's nodes and attributes exceed the limit of %s", fault.Bytes(maxDescription)))
	} else if r.spent/step != before/step {
		r.fail(hostmem.CheckHeap(bytes + step))
	}
	return r.err == nil
}

// readAt fills dst from a file.
func readAt(file io.ReaderAt, dst []byte, at int64) error {
	n, err := file.ReadAt(dst, at)
	if n == len(dst) {
		return nil
	} else if errors.Is(err, io.EOF) {
		return invalid("the file ends at byte %d, in the middle of its data", at+int64(n))
	}
	return err
}

// peek returns the first bytes of s: at least n, which is at most blockBytes, or else all. They last until the next call.
func (r *reader) peek(s span, n int64) []byte {
	if s.start < r.at || min(s.start+n, s.end) > r.at+int64(len(r.block)) {
		if r.block == nil {
			r.block = make([]byte, blockBytes)
		}
		r.fail(context.Cause(r.ctx))
		got, err := r.file.ReadAt(r.block[:blockBytes], s.start)
		if r.block, r.at = r.block[:got], s.start; int64(got) < min(n, s.size()) {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			r.fail(err)
		}
	}
	return r.block[s.start-r.at : min(s.end-r.at, int64(len(r.block)))]
}

// consume takes one number of a wire type from the start of s. For bytes, that is their length.
func (r *reader) consume(s *span, wire protowire.Type) (number uint64) {
	const longest = 10
	data, n := r.peek(*s, longest), -1
	switch wire {
	case protowire.VarintType, protowire.BytesType:
		number, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		number, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var word uint32
		word, n = protowire.ConsumeFixed32(data)
		number = uint64(word)
	}
	if n < 0 {
		r.failAt(s.start, "a field cannot be read")
		return 0
	}
	s.start += int64(n)
	return number
}

// fields yields those of the message in s.
func (r *reader) fields(s span) iter.Seq[field] {
	return func(yield func(field) bool) {
		for s.start < s.end && r.err == nil {
			if f := r.next(&s); r.err != nil || !yield(f) {
				return
			}
		}
	}
}

// next takes one field from the start of s.
func (r *reader) next(s *span) (f field) {
	if f.id, f.wire = protowire.DecodeTag(r.consume(s, protowire.VarintType)); f.id < 1 {
		r.failAt(s.start, "a field has no number")
	}
	f.start, f.end = s.start, s.start
	if f.number = r.consume(s, f.wire); f.wire == protowire.BytesType {
		if f.number > uint64(s.size()) {
			r.failAt(s.start, "a field is longer than what holds it; the file may have been cut short")
			return field{}
		}
		f.span = span{s.start, s.start + int64(f.number)}
		s.start = f.end
	}
	return f
}

func (r *reader) expect(f field, wire protowire.Type) bool {
	if f.wire != wire {
		r.failAt(f.start, "a field has the wrong type")
	}
	return r.err == nil
}

// message yields the fields of the message that f holds. It counts the memory of a struct for them.
func (r *reader) message(f field) iter.Seq[field] {
	const structBytes = 192
	r.expect(f, protowire.BytesType)
	r.spend(structBytes)
	return r.fields(f.span)
}

func (r *reader) int(f field) int64 {
	r.expect(f, protowire.VarintType)
	return int64(f.number)
}

func (r *reader) string(f field) string {
	const headerBytes = 32
	if !r.expect(f, protowire.BytesType) || !r.spend(f.size()+headerBytes) {
		return ""
	} else if f.size() <= blockBytes {
		return string(r.peek(f.span, f.size()))
	}
	data := make([]byte, f.size())
	r.fail(readAt(r.file, data, f.start))
	return string(data)
}

// numbers yields those in one field of a repeated number, which has one or else a packed list.
func (r *reader) numbers(f field, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.wire != protowire.BytesType {
			_ = r.expect(f, wire) && yield(f.number)
			return
		}
		for f.start < f.end && r.err == nil {
			if number := r.consume(&f.span, wire); r.err != nil || !yield(number) {
				return
			}
		}
	}
}

func (r *reader) appendInts(list []int64, f field) []int64 {
	for number := range r.numbers(f, protowire.VarintType) {
		r.spend(16)
		list = append(list, int64(number))
	}
	return list
}
