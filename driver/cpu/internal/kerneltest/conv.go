package kerneltest

import (
	"cmp"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Conv describes a convolution in two dimensions, whose square filters slide over a padded image.
// Its kernel has the outer dimensions n (image), g (group), o (filter of the group), y and x, and the
// inner ones c (channel of the group), i and j (position in the filter).
type Conv struct {
	Images, Channels, Filters, Height, Width int // Channels and Filters are those of one group
	Size, Padding                            int
	Stride, Dilation, Groups                 int // 0 means 1

	ChannelsLast bool        // of the image and the result
	Weights      string      // the order of the weights' axes, "gocij" if empty
	Type         dtype.DType // float32 if unset
}

// Results returns the height and width of the result.
func (c Conv) Results() (height, width int) {
	along := func(n int) int { return (n+2*c.Padding-max(c.Dilation, 1)*(c.Size-1)-1)/max(c.Stride, 1) + 1 }
	return along(c.Height), along(c.Width)
}

// Start returns a builder with the convolution's dimensions, the image's element at each point, and
// the mask of the points that are not padding, or 0 if all are not. The image is buffer 0.
func (c Conv) Start() (b *Builder, element, inside kernel.Value) {
	height, width := c.Results()
	outer, groups := "ngoyx", max(c.Groups, 1)
	lengths := []int{c.Images, groups, c.Filters, height, width, c.Channels, c.Size, c.Size}
	channel, row, column := int64(c.Height*c.Width), int64(c.Width), int64(1)
	if c.ChannelsLast {
		outer, lengths[1], lengths[2], lengths[3], lengths[4] = "nyxgo", height, width, groups, c.Filters
		channel, row, column = 1, int64(c.Width*groups*c.Channels), int64(groups*c.Channels)
	}
	b = New(outer, "cij", lengths...)
	image := kernel.Access{Strides: make([]int64, len(lengths))}
	set := func(a kernel.Access, letter byte, stride int64) {
		a.Strides[strings.IndexByte(b.letters, letter)] = stride
	}
	set(image, 'n', int64(groups*c.Channels*c.Height*c.Width))
	set(image, 'g', int64(c.Channels)*channel)
	set(image, 'c', channel)
	for _, axis := range []struct {
		result, tap byte
		length      int
		stride      int64
	}{{'y', 'i', c.Height, row}, {'x', 'j', c.Width, column}} {
		step, dilation := int64(max(c.Stride, 1)), int64(max(c.Dilation, 1))
		set(image, axis.result, step*axis.stride)
		set(image, axis.tap, dilation*axis.stride)
		if image.Offset -= int64(c.Padding) * axis.stride; c.Padding == 0 {
			continue
		}
		position := kernel.Access{Buffer: kernel.NoBuffer, Offset: -int64(c.Padding), Strides: make([]int64, len(lengths))}
		set(position, axis.result, step)
		set(position, axis.tap, dilation)
		index := b.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int32, Imm: uint64(b.k.AddAccess(position))})
		inside = b.Both(inside, b.Within(index, 0, int64(axis.length)))
	}
	t := cmp.Or(c.Type, dtype.Float32)
	b.k.Buffers = append(b.k.Buffers, t)
	return b, b.Builder.Load(t, b.k.AddAccess(image), 0, inside), inside
}

// Finish stores v in a new buffer, and returns the kernel, simplified as the fuser's are.
func (b *Builder) Finish(v kernel.Value) *kernel.Kernel {
	k := b.Store(v, b.letters[:b.k.Outer])
	k.Simplify()
	return k
}

// Unfold is Finish for a kernel that reduces nothing, and stores v at every point.
func (b *Builder) Unfold(v kernel.Value) *kernel.Kernel {
	b.k.Outer = len(b.k.Dims)
	return b.Finish(v)
}

// Kernel returns relu(convolution + bias). Its buffers are the image, the weights, the bias and the result.
func (c Conv) Kernel() *kernel.Kernel {
	b, x, _ := c.Start()
	t := b.Type(x)
	sum := b.Dot(x, b.Load(t, cmp.Or(c.Weights, "gocij")))
	return b.Finish(b.Apply(kernel.Max, b.Apply(kernel.Add, sum, b.Load(t, "go")), b.Const(dtype.Scalar{Type: t})))
}

// ImageElements returns the number of elements in the image's buffer.
func (c Conv) ImageElements() int {
	return c.Images * max(c.Groups, 1) * c.Channels * c.Height * c.Width
}
