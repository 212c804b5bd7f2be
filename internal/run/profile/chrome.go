package profile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weft/weft/internal/backend/event"
)

// traceEvent is an entry in Chrome's Trace Event Format. Its times are in microseconds.
type traceEvent struct {
	Phase    string  `json:"ph"`
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Time     float64 `json:"ts"`
	Duration float64 `json:"dur,omitempty"`
	Args     any     `json:"args,omitempty"`
}

// details is what a viewer shows for a slice that is selected.
type details struct {
	Bytes  int64  `json:"bytes,omitempty"`
	Flops  int64  `json:"flops,omitempty"`
	Source string `json:"source,omitempty"`
}

// track is a queue of a device, or its callers if the queue is [event.NoQueue].
type track struct {
	device string
	queue  int
}

func (s *span) track() track {
	if s.kind == event.Submit || s.kind == event.Wait {
		return track{s.device, event.NoQueue}
	}
	return track{s.device, s.queue}
}

func (t track) name(lane int) string {
	name := "callers"
	if t.queue != event.NoQueue {
		name = fmt.Sprint("queue ", t.queue)
	}
	if lane > 0 {
		name += fmt.Sprint(", lane ", lane+1)
	}
	return name
}

// lanes deals spans, which are sorted by their start, into as few lists as it can without
// overlaps. So 0-5, 1-2 and 3-4 make two lanes: 0-5, and 1-2 with 3-4.
//
// The trace format would let one span lie inside another, but viewers show that as a call,
// and these may come from unrelated goroutines. Spans that only touch are kept apart too,
// since a viewer's rounding could make them overlap.
func lanes(spans []*span) (lanes [][]*span) {
	var ends []time.Duration
	for _, s := range spans {
		i := slices.IndexFunc(ends, func(end time.Duration) bool { return end < s.begin })
		if i < 0 {
			i, lanes, ends = len(lanes), append(lanes, nil), append(ends, 0)
		}
		lanes[i], ends[i] = append(lanes[i], s), s.end
	}
	return lanes
}

// writeTrace writes the timeline. In the terms of the format, each device is a process, and
// each lane of a track is a thread.
func (r *Recorder) writeTrace(w io.Writer) error {
	tracks := make(map[track][]*span)
	for _, s := range r.timeline.sorted() {
		tracks[s.track()] = append(tracks[s.track()], s)
	}
	order := slices.SortedFunc(maps.Keys(tracks), func(a, b track) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.queue, b.queue))
	})

	out := &traceWriter{Writer: bufio.NewWriter(w)}
	fmt.Fprintf(out, `{"displayTimeUnit":"ns","otherData":{"dropped_events":%d},"traceEvents":[`, r.timeline.dropped)
	for i, t := range order {
		if i == 0 || t.device != order[i-1].device {
			out.beginProcess(t.device)
		}
		for lane, spans := range lanes(tracks[t]) {
			out.beginThread(t.name(lane))
			for _, s := range spans {
				out.span(s)
			}
		}
	}
	if r.timeline.dropped > 0 {
		out.beginProcess("profiler")
		out.beginThread("timeline")
		from := r.timeline.at(maxSpans - 1).end
		out.slice(fmt.Sprint(r.timeline.dropped, " events dropped"), "profiler", from, r.elapsed, nil)
	}
	fmt.Fprint(out, "\n]}\n")
	return cmp.Or(out.err, out.Flush())
}

// traceWriter streams the list of events, each in the thread that was begun last.
type traceWriter struct {
	*bufio.Writer   // it keeps its first failure for Flush
	process, thread int
	separator       string
	err             error
}

// beginProcess starts the events of a device. Processes and threads take their numbers from
// one counter, because Perfetto expects thread numbers to be unique across processes, and
// treats a thread with its process's number as the main one.
func (w *traceWriter) beginProcess(name string) {
	w.thread++
	w.process = w.thread
	w.emit(traceEvent{Phase: "M", Name: "process_name", Args: map[string]string{"name": name}})
}

func (w *traceWriter) beginThread(name string) {
	w.thread++
	w.emit(traceEvent{Phase: "M", Name: "thread_name", Args: map[string]string{"name": name}})
}

func (w *traceWriter) span(s *span) {
	w.slice(s.title(), kindNames[s.kind], s.begin, s.end, details{s.bytes, s.flops, position(s.site)})
	if s.kind == event.Allocate || s.kind == event.Free {
		levels := map[string]int64{"active": s.active, "cached": s.cached}
		w.emit(traceEvent{Phase: "C", Name: "memory", Time: microseconds(s.end), Args: levels})
	}
}

// slice writes a complete event, or an instant one if it takes no time.
func (w *traceWriter) slice(name, category string, begin, end time.Duration, args any) {
	e := traceEvent{Phase: "i", Name: name, Category: category, Time: microseconds(begin), Args: args}
	if end > begin {
		e.Phase, e.Duration = "X", microseconds(end-begin)
	}
	w.emit(e)
}

func (w *traceWriter) emit(e traceEvent) {
	e.Process, e.Thread = w.process, w.thread
	text, err := json.Marshal(e)
	fmt.Fprintf(w, "%s\n%s", w.separator, text)
	w.separator, w.err = ",", cmp.Or(w.err, err)
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
