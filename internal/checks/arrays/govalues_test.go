package arrays

import (
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func expectNested[S any](t *testing.T, rt *weft.Runtime, data S, dtype weft.DType, shape ...int) {
	t.Helper()
	x := weft.FromNested(rt, data)
	wefttest.ExpectShape(t, x, shape...)
	if back, err := weft.ToNested[S](x); err != nil || x.DType() != dtype || !reflect.DeepEqual(back, data) {
		t.Errorf("%v became %v and came back as %v (%v)", data, x.DType(), back, err)
	}
}

func TestNested(t *testing.T) {
	wefttest.EachPair(t, func(t *testing.T, _, rt *weft.Runtime) {
		expectNested(t, rt, float32(2), weft.Float32)
		expectNested(t, rt, []bool{true, false}, weft.Bool, 2)
		expectNested(t, rt, [][]time.Duration{{1}, {math.MinInt64}}, weft.Int64, 2, 1)
		expectNested(t, rt, [2][][2]uint8{{{1, 2}}, {{3, 4}}}, weft.Uint8, 2, 1, 2)
		expectNested(t, rt, [][]weft.BF16{{0x3f80}}, weft.BFloat16, 1, 1)
		expectNested(t, rt, [][]complex64{{1 - 2i}, {3i}}, weft.Complex64, 2, 1)
		expectNested(t, rt, []weft.F16{0x3c00}, weft.Float16, 1)
		expectNested(t, rt, [][]int16{{}, {}}, weft.Int16, 2, 0)
		expectNested(t, rt, [][3]float64{}, weft.Float64, 0, 3)

		x := weft.FromNested(rt, [][]int32{{1, 2, 3}, {4, 5, 6}})
		wefttest.Expect[int32](t, x, 1, 2, 3, 4, 5, 6)
		if got, err := weft.ToNested[[][]int32](x.Transpose().Flip(0)); err != nil || !reflect.DeepEqual(got, [][]int32{{3, 6}, {2, 5}, {1, 4}}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestNestedErrors(t *testing.T) {
	type endless []endless
	rt := testrt.Open(t)
	wefttest.ExpectFailure(t, weft.FromNested(rt, [][][]int{{{1}, {2}}, {{3}, {4, 5}}}), weft.ErrShape, "[1][1] has length 2", "[0][0] has length 1")
	wefttest.ExpectFailure(t, weft.FromNested(rt, [][]int{nil, {1}}), weft.ErrShape, "[1] has length 1")
	wefttest.ExpectFailure(t, weft.FromNested(rt, endless{}), weft.ErrShape, "32 deep")
	for _, data := range []any{nil, "text", []any{1}, [][]string{}, []*int{}} {
		wefttest.ExpectFailure(t, weft.FromNested(rt, data), weft.ErrDType, "numbers or bools")
	}
	x := wefttest.Counting(rt, 2, 3)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToNested[[][]float64](x)), weft.ErrDType, "AsType")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToNested[[]float32](x)), weft.ErrShape, "2 axes")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToNested[[][2]float32](x)), weft.ErrShape, "does not fit")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToNested[any](x)), weft.ErrDType)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToNested[[][]float32](rt.Zeros(weft.Float32, min(1<<45, math.MaxInt), 0))), weft.ErrOutOfMemory)
}

// randomImages returns one of each kind, as part of a larger one whose origin is not 0.
func randomImages(r *rand.Rand) (all []image.Image) {
	whole, part := image.Rect(-3, 2, 9, 11), image.Rect(-1, 3, 6, 8)
	sample := func() uint16 { return uint16(r.Uint32()) }
	for _, opaque := range []uint16{0, math.MaxUint16} {
		for _, img := range []draw.Image{
			image.NewRGBA(whole), image.NewNRGBA(whole), image.NewRGBA64(whole), image.NewNRGBA64(whole), image.NewGray(whole),
			image.NewGray16(whole), image.NewAlpha(whole), image.NewCMYK(whole), image.NewPaletted(whole, palette.Plan9),
		} {
			for i := range whole.Dx() * whole.Dy() {
				img.Set(whole.Min.X+i%whole.Dx(), whole.Min.Y+i/whole.Dx(), color.NRGBA64{sample(), sample(), sample(), sample() | 0x8000 | opaque})
			}
			all = append(all, img.(interface {
				SubImage(image.Rectangle) image.Image
			}).SubImage(part))
		}
	}
	photo := image.NewYCbCr(whole.Add(image.Pt(3, 0)), image.YCbCrSubsampleRatio420)
	for _, plane := range [][]uint8{photo.Y, photo.Cb, photo.Cr} {
		for i := range plane {
			plane[i] = uint8(sample())
		}
	}
	return append(all, photo.SubImage(part.Add(image.Pt(4, 0))))
}

// The reference is each pixel's colour, as package color converts it.
func TestFromImage(t *testing.T) {
	rt := testrt.Open(t)
	for _, img := range randomImages(rand.New(rand.NewPCG(5, 6))) {
		bounds := img.Bounds()
		for _, channels := range []int{1, 3, 4} {
			var want []float64
			for i := range bounds.Dx() * bounds.Dy() {
				c := color.NRGBA64Model.Convert(img.At(bounds.Min.X+i%bounds.Dx(), bounds.Min.Y+i/bounds.Dx())).(color.NRGBA64)
				pixel := []uint16{c.R, c.G, c.B, c.A}[:channels]
				if c.A = math.MaxUint16; channels == 1 {
					pixel[0] = color.Gray16Model.Convert(c).(color.Gray16).Y
				}
				for _, v := range pixel {
					want = append(want, float64(v)/math.MaxUint16)
				}
			}
			for dtype, white := range map[weft.DType]float64{weft.Uint8: 255, weft.Uint16: 65535, weft.Float16: 1, weft.Float32: 1, weft.Float64: 1} {
				tolerance := 3.0 / math.MaxUint16 // the reference premultiplies and divides again
				if model := img.ColorModel(); model == color.YCbCrModel || model == color.CMYKModel {
					tolerance += 1.0 / math.MaxUint8 // these become 8-bit RGB first
				}
				tolerance += map[weft.DType]float64{weft.Uint8: 1.0 / math.MaxUint8, weft.Float16: 0x1p-12}[dtype]
				x := weft.FromImage(rt, img, dtype, channels)
				wefttest.ExpectShape(t, x, bounds.Dy(), bounds.Dx(), channels)
				wefttest.ExpectNear(t, reflect.TypeOf(img).String(), wefttest.AsDoubles(t, x.AsType(weft.Float64).Div(white)), want, tolerance)
			}
		}
	}
}

func TestImagesGoBothWays(t *testing.T) {
	rt := testrt.Open(t)
	for _, img := range randomImages(rand.New(rand.NewPCG(7, 8))) {
		for _, channels := range []int{1, 3, 4} {
			bytes := weft.FromImage(rt, img, weft.Uint8, channels).Flip(1)
			for _, x := range []*weft.Array{bytes, weft.FromImage(rt, img, weft.Uint16, channels), bytes.AsType(weft.Float32).Div(255)} {
				back, err := weft.ToImage(x)
				if err != nil {
					t.Fatal(err)
				}
				wefttest.ExpectSame(t, weft.FromImage(rt, back, x.DType(), channels), x)
			}
		}
	}
	for want, x := range map[string]*weft.Array{
		"\x00\x00\x80\xff\xff": weft.FromNested(rt, [][]float64{{math.NaN(), -3, 0.5, 1.5, math.Inf(1)}}),
		"\xff\x00":             weft.FromNested(rt, [][]bool{{true}, {false}}),
	} {
		if img, err := weft.ToImage(x); err != nil || string(img.(*image.Gray).Pix) != want {
			t.Errorf("%v gives %v, %v", x, img, err)
		}
	}
}

func TestImageErrors(t *testing.T) {
	rt, img := testrt.Open(t), image.NewGray(image.Rect(0, 0, 2, 2))
	wefttest.ExpectFailure(t, weft.FromImage(rt, nil, weft.Uint8, 3), weft.ErrArgument, "nil")
	wefttest.ExpectFailure(t, weft.FromImage(rt, (*image.RGBA)(nil), weft.Uint8, 3), weft.ErrArgument, "nil")
	wefttest.ExpectFailure(t, weft.FromImage(rt, img, weft.Uint8, 2), weft.ErrArgument, "channels")
	wefttest.ExpectFailure(t, weft.FromImage(rt, img, weft.Int32, 3), weft.ErrDType, "int32")
	wefttest.ExpectFailure(t, weft.FromImage(rt, image.Black, weft.Uint8, 3), weft.ErrOutOfMemory) // which has no edges
	wefttest.ExpectShape(t, weft.FromImage(rt, &image.RGBA{}, weft.Uint8, 3), 0, 0, 3)
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToImage(rt.Zeros(weft.Uint8, 3, 8, 8))), weft.ErrShape, "(3, 8, 8)")
	wefttest.ExpectError(t, wefttest.ErrorOf(weft.ToImage(rt.Zeros(weft.Int64, 8, 8))), weft.ErrDType, "AsType")
}
