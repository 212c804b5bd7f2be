package plan

import (
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/internal/ir/kernel"
)

var convolutions = []kerneltest.Conv{
	{Images: 1, Channels: 3, Filters: 64, Height: 224, Width: 224, Size: 7, Stride: 2, Padding: 3},
	{Images: 1, Channels: 64, Filters: 64, Height: 56, Width: 56, Size: 3, Padding: 1},
	{Images: 1, Channels: 256, Filters: 512, Height: 14, Width: 14, Size: 3, Stride: 2, Padding: 1},
	{Images: 8, Channels: 512, Filters: 512, Height: 7, Width: 7, Size: 3, Padding: 1},
	{Images: 2, Channels: 32, Filters: 32, Height: 1080, Width: 1920, Size: 5, Dilation: 2, Padding: 4},
}

func TestConvolutionsMultiplyWithoutMasksInBoundedMemory(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		for _, c := range convolutions {
			for _, c.ChannelsLast = range []bool{false, true} {
				m.Cores = 32
				p := defaultPlan(c.Kernel(), m)
				s := &p.Stages[0]
				if p.Workspace > 0 || p.Locals > int64(2*m.L2) || s.Tasks() < m.Cores {
					t.Errorf("%+v: %d bytes of workspace, %d for each thread, and %d tasks of %v", c, p.Workspace, p.Locals, s.Tasks(), s.Tile)
				}
				for _, v := range s.Variants {
					if k := p.Routines[v.Main].Kernel; slices.ContainsFunc(k.Body, func(in kernel.Instr) bool { return in.Op == kernel.Index }) {
						t.Errorf("%+v: the products' loops compute a mask:\n%v", c, k)
					}
				}
			}
		}
	})
}

func TestDilatedFootprintsSkipTheRowsBetweenTheirTaps(t *testing.T) {
	k := kerneltest.Conv{Images: 1, Channels: 128, Filters: 128, Height: 65, Width: 65, Size: 3, Dilation: 12, Padding: 12}.Kernel()
	eachMachine(t, func(t *testing.T, m Machine) {
		space := NewSpace(k, m, nil)
		tile := space.Schedule(space.Default).Tile
		// The dimensions are the filter, y and x. A window spans 25 rows, and reads 3 of them.
		if copied := space.footprintBytes(tile) / 4 / 128 / (tile[1] * tile[2]); copied > 8 {
			t.Errorf("a tile of %v copies %d elements for each pixel and channel", tile, copied)
		}
	})
}

func TestSmallProductsHaveATaskForEachCore(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		m.Cores = 16
		for name, k := range map[string]*kernel.Kernel{
			"few filters":  kerneltest.Conv{Images: 1, Channels: 144, Filters: 32, Height: 28, Width: 28, Size: 1}.Kernel(),
			"a few panels": kerneltest.PanelsByColumns(49, 8, 4*m.Lanes(4), 256),
		} {
			if s := &defaultPlan(k, m).Stages[0]; s.Tasks() < m.Cores {
				t.Errorf("with %s, there are %d tasks of %v", name, s.Tasks(), s.Tile)
			}
		}
	})
}

func TestWindowsOfAFootprint(t *testing.T) {
	k := kerneltest.Conv{Images: 1, Channels: 4, Filters: 8, Height: 20, Width: 20, Size: 3, Stride: 2, Dilation: 3, Padding: 1}.Kernel()
	footprints := findFootprints(k)
	if len(footprints) != 1 {
		t.Fatalf("got %d footprints for\n%v", len(footprints), k)
	}
	// The dimensions are the filter, y and x, and then the channel and the two taps.
	if got, want := footprints[0].axes, []window{{3, 3, 1, 0}, {1, 4, 2, 3}, {2, 5, 2, 3}}; !slices.Equal(got, want) {
		t.Errorf("got the axes %v, want %v", got, want)
	}
}
