// Package profile collects devices' events in bounded memory, and writes reports of them.
//
// Events come in through [Recorder.Record], which adds each to totals by kernel, device and
// source line, and keeps the earliest ones on a timeline. [Recorder.Save] writes three
// files: a Chrome trace of the timeline, a pprof profile of the totals by call stack, and a
// text summary.
//
// Of weft's packages it may import only event and those in internal/sys.
package profile
