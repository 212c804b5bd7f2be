package opencl

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestMain(m *testing.M) {
	defaults := map[string]string{"WEFT_CACHE_DIR": "off"}
	if os.Getenv("WEFT_TEST_DEVICE") == "" { // whose index a second device could change
		defaults["POCL_DEVICES"] = "pthread pthread"
	}
	for name, value := range defaults {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), value)); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// testHardware returns the device under test and its index: the one that
// WEFT_TEST_DEVICE names, which must exist, or else the first.
func testHardware(t testing.TB) (hardware, int) {
	t.Helper()
	found, why := discover()
	name := os.Getenv("WEFT_TEST_DEVICE")
	if name == "" {
		if len(found) == 0 {
			testenv.Skip(t, "there is no OpenCL device: %v", why)
		}
		return found[0], 0
	}
	id, err := hal.ParseID(name)
	if err != nil || id.Driver() != "opencl" || id.Index() >= len(found) {
		t.Fatalf("WEFT_TEST_DEVICE=%s is none of the %d OpenCL devices (%v)", name, len(found), cmp.Or(err, why))
	}
	return found[id.Index()], id.Index()
}

// openDevice returns a new instance of the device under test, which lasts as
// long as the test. Adjustments can change it first: d.compiler.Choose forces a schedule,
// d.target has the limits and Serial, and d.dropFloat64 masks that type.
func openDevice(t testing.TB, adjustments ...func(d *device)) *hal.Device {
	t.Helper()
	h, index := testHardware(t)
	impl := newDevice(h)
	for _, adjust := range adjustments {
		adjust(impl)
	}
	d, err := access.HAL.NewDevice(impl, index, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

// openRuntime returns a view on what openDevice gives, and the driver's side of that.
func openRuntime(t testing.TB, adjustments ...func(d *device)) (rt *weft.Runtime, impl *device) {
	t.Helper()
	d := openDevice(t, append(adjustments, func(d *device) { impl = d })...)
	rt = testrt.Open(t, weft.WithDefaultDevice("cpu"))
	succeeds(t, rt.Manager().Register(d))
	return rt.On(d), impl
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addTo runs a small kernel on n elements, and checks its results.
func addTo(rt *weft.Runtime, n int, term int32) error {
	data := make([]int32, n)
	for i := range data {
		data[i] = int32(i)
	}
	x := weft.FromSlice(rt, data)
	defer x.Free()
	y := x.Add(term)
	defer y.Free()
	got, err := weft.ToSlice[int32](y)
	for i, v := range got {
		if v != int32(i)+term {
			return fmt.Errorf("%d + %d gives %d", i, term, v)
		}
	}
	return err
}
