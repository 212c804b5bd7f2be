package govalue

import (
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"math"
	"reflect"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// A sample is one channel of a pixel, from 0 to full. A pixel has four: red, green, blue
// and alpha. The colours are not premultiplied by alpha.
const full = math.MaxUint16

// FromImage takes an image as an array of shape (height, width, channels).
func FromImage(img image.Image, t dtype.DType, channels int) (Source, error) {
	switch v := reflect.ValueOf(img); {
	case img == nil || v.Kind() == reflect.Pointer && v.IsNil():
		return Source{}, fault.New(fault.Argument, "the image is nil")
	case channels != 1 && channels != 3 && channels != 4:
		return Source{}, fault.New(fault.Argument, "an image has 1, 3 or 4 channels, not %d", channels)
	case t != dtype.Uint8 && t != dtype.Uint16 && !t.IsFloat():
		return Source{}, fault.New(fault.DType, "an image becomes uint8, uint16 or floats, not %v", t)
	}
	bounds := img.Bounds()
	width, height := max(bounds.Dx(), 0), max(bounds.Dy(), 0)
	return Source{t, layout.Shape{height, width, channels}, func(dst []byte) error {
		if len(dst) == 0 {
			return nil
		}
		read, row := rowReader(img), make([]uint16, 4*width)
		for y := range height {
			read(row, bounds.Min.Y+y)
			dst = putSamples(dst, keepChannels(row, channels), t)
		}
		return nil
	}}, nil
}

// rowReader returns the function that reads the pixels in a row of img.
func rowReader(img image.Image) func(row []uint16, y int) {
	bounds := img.Bounds()
	widen := func(row []uint16, bytes []uint8) {
		for i, v := range bytes[:len(row)] {
			row[i] = uint16(v) * 0x101
		}
	}
	switch img := img.(type) {
	case *image.NRGBA:
		return func(row []uint16, y int) { widen(row, img.Pix[img.PixOffset(bounds.Min.X, y):]) }
	case *image.RGBA, *image.YCbCr, *image.Gray, *image.CMYK: // which package draw converts quickly
		if img.(interface{ Opaque() bool }).Opaque() {
			line := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1))
			return func(row []uint16, y int) {
				draw.Draw(line, line.Rect, img, image.Pt(bounds.Min.X, y), draw.Src)
				widen(row, line.Pix)
			}
		}
	}
	return func(row []uint16, y int) {
		for x := range bounds.Dx() {
			pixel, c := row[4*x:][:4], img.At(bounds.Min.X+x, y)
			if n, ok := c.(color.NRGBA); ok { // the model would premultiply it first, and lose digits
				widen(pixel, []uint8{n.R, n.G, n.B, n.A})
				continue
			}
			n := color.NRGBA64Model.Convert(c).(color.NRGBA64)
			pixel[0], pixel[1], pixel[2], pixel[3] = n.R, n.G, n.B, n.A
		}
	}
}

// keepChannels packs the wanted channels of each pixel at the start of a row, and returns those.
func keepChannels(row []uint16, channels int) []uint16 {
	pixels := len(row) / 4
	for i := 0; i < pixels && channels < 4; i++ {
		r, g, b := row[4*i], row[4*i+1], row[4*i+2]
		if channels == 1 { // the luma of ITU-R BT.601, with weights in 65,536ths
			row[i] = uint16((19595*uint32(r) + 38470*uint32(g) + 7471*uint32(b) + 1<<15) >> 16)
		} else {
			row[3*i], row[3*i+1], row[3*i+2] = r, g, b
		}
	}
	return row[:pixels*channels]
}

// putSamples writes samples as elements of type t, and returns the rest of dst.
func putSamples(dst []byte, samples []uint16, t dtype.DType) []byte {
	switch t {
	case dtype.Uint8:
		for i, v := range samples {
			dst[i] = uint8(v >> 8)
		}
	case dtype.Float32:
		for i, v := range samples {
			binary.LittleEndian.PutUint32(dst[4*i:], math.Float32bits(float32(v)/full))
		}
	case dtype.Float64:
		for i, v := range samples {
			binary.LittleEndian.PutUint64(dst[8*i:], math.Float64bits(float64(v)/full))
		}
	default:
		for i, v := range samples {
			if t.IsFloat() {
				v = uint16(dtype.Float(float64(v) / full).To(t).Bits)
			}
			binary.LittleEndian.PutUint16(dst[2*i:], v)
		}
	}
	return dst[len(samples)*t.Size():]
}

// CheckImage returns an error unless an array can become an image, and there is the memory for that.
func CheckImage(l *layout.Layout) error {
	switch t, shape := l.Type, l.Shape; {
	case t.IsComplex():
		return fault.New(fault.DType, "an image cannot be made of %v; take the absolute value, the angle or a part first", t)
	case t.IsInteger() && t != dtype.Uint8 && t != dtype.Uint16:
		return fault.New(fault.DType, "an image is made of uint8, uint16, bools or floats, not %v; convert the array with AsType", t)
	case len(shape) != 2 && (len(shape) != 3 || shape[2] != 1 && shape[2] != 3 && shape[2] != 4):
		return fault.New(fault.Shape, "an image has shape (height, width), or (height, width, channels) with 1, 3 or 4 channels, not %v", shape)
	}
	return hostmem.Check(l.Bytes() / 3 * 4)
}

// ToImage returns a copy of an array that [CheckImage] has passed.
func ToImage(d Data) image.Image {
	channels, depth := append(d.Shape[:len(d.Shape):len(d.Shape)], 1)[2], 1
	if d.Type == dtype.Uint16 {
		depth = 2
	}
	img, pix := newImage(image.Rect(0, 0, d.Shape[1], d.Shape[0]), channels, depth)
	size := d.Type.Size()
	for from := d.Bytes; len(from) > 0; {
		for range channels {
			switch d.Type {
			case dtype.Uint8:
				pix[0] = from[0]
			case dtype.Uint16: // which images hold big-endian
				pix[0], pix[1] = from[1], from[0]
			default: // the conversion clips, and makes NaN 0
				pix[0] = uint8(dtype.Float(dtype.Read(d.Type, from).Float()*math.MaxUint8 + 0.5).To(dtype.Uint8).Bits)
			}
			from, pix = from[size:], pix[depth:]
		}
		if channels == 3 {
			pix = pix[copy(pix, "\xff\xff"[:depth]):]
		}
	}
	return img
}

// newImage returns an image for some channels of depth bytes each, and its pixels' memory.
func newImage(r image.Rectangle, channels, depth int) (image.Image, []uint8) {
	switch [2]int{channels, depth} {
	case [2]int{1, 1}:
		img := image.NewGray(r)
		return img, img.Pix
	case [2]int{1, 2}:
		img := image.NewGray16(r)
		return img, img.Pix
	case [2]int{3, 1}:
		img := image.NewRGBA(r)
		return img, img.Pix
	case [2]int{3, 2}:
		img := image.NewRGBA64(r)
		return img, img.Pix
	case [2]int{4, 1}:
		img := image.NewNRGBA(r)
		return img, img.Pix
	}
	img := image.NewNRGBA64(r)
	return img, img.Pix
}
