package hal

import (
	"cmp"
	"time"

	"github.com/weft/weft/internal/backend/event"
)

// A long loop is handed to an asynchronous device a window at a time. The host waits only for the
// window before the last, so the device always has work, and a loop that is cancelled has little left to run.
// Windows start small, and grow for as long as the device gets through them quickly.
const (
	firstWindow, widestWindow = 8, 256 // launches
	longestWait               = 10 * time.Millisecond

	windowBytes  = 1 << 30 // the most work in a window, which matters before any has been timed
	flopsPerByte = 16      // roughly, in the same time

	// maxUntimed bounds the events that a profiled loop holds back, so that a long one does not fill the memory.
	maxUntimed = 1 << 14
)

// window is the launches since an asynchronous stream was last flushed.
type window struct {
	launches, most int
	bytes          int64 // an estimate of their work
}

func (w *window) add(launch *event.Event) {
	w.launches, w.bytes = w.launches+1, w.bytes+launch.Bytes+launch.Flops/flopsPerByte
}

// pace ends the window if it is full, and chooses the size of the next.
func (r *scriptRun) pace() error {
	w := r.window
	if w.launches < w.most && w.bytes < windowBytes {
		return nil
	}
	began := time.Now()
	err := r.flush()
	if waited := time.Since(began); waited > longestWait {
		r.window.most = max(int(time.Duration(w.launches)*longestWait/waited), 1)
	} else if w.launches >= w.most && 2*waited < longestWait {
		r.window.most = min(2*w.most, widestWindow)
	}
	return err
}

// flush hands the device the commands so far, and then waits for those that the last flush handed over.
func (r *scriptRun) flush() error {
	fence := r.async.Flush()
	err := r.batch.waitFlushed()
	r.batch.flushed, r.window = fence, window{most: r.window.most}
	if t := r.trail; t != nil && len(t.untimed) >= maxUntimed { // the spans can be read only while the device is idle
		err = cmp.Or(err, r.batch.waitFlushed())
		t.collect()
		t.untimed, t.spans = t.untimed[:0], t.spans[:0]
	}
	return r.device.noteLoss(err)
}
