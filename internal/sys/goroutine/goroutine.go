// Package goroutine tells goroutines apart, and says which one started which.
//
// Tracing needs that because a closed-over array or runtime carries no sign of the
// function that is using it. The package imports nothing of weft's.
package goroutine

import (
	"bytes"
	"iter"
	"runtime"
	"strconv"
)

// Key tells a running goroutine from all others that are running. Once a goroutine has
// ended, another may get its key.
type Key uintptr

// ID is the number that stack dumps give a goroutine. It is never used again.
type ID uint64

// Main is the goroutine that runs the program's main function.
const Main ID = 1

// CurrentID returns the caller's ID. It takes a few microseconds.
func CurrentID() (id ID) {
	// A dump takes time for each frame, and the caller's stack may be deep. So dump
	// that of a coroutine, which has three frames and names the caller as its creator.
	next, stop := iter.Pull(func(func(struct{}) bool) {
		for _, parent := range parse(dump(1<<10, false)) {
			id = parent
		}
	})
	defer stop()
	next()
	return id
}

// Parents returns, for each running goroutine, the one that started it, which may have
// ended. That is 0 for [Main] and for one that a timer or C code started.
//
// It stops the world while it dumps every stack.
func Parents() map[ID]ID {
	parents := make(map[ID]ID)
	for id, parent := range parse(dump(usualDump*runtime.NumGoroutine(), true)) {
		parents[id] = parent
	}
	return parents
}

// Waiting returns the goroutines that are waiting for another: on a channel, a wait group or
// a condition. Like [Parents], it stops the world.
func Waiting() map[ID]bool {
	waiting := make(map[ID]bool)
	for entry := range bytes.SplitSeq(dump(usualDump*runtime.NumGoroutine(), true), []byte("\n\n")) {
		_, state, _ := bytes.Cut(entry, []byte(" ["))
		for _, reason := range []string{"chan ", "select", "sync.WaitGroup", "sync.Cond"} {
			if bytes.HasPrefix(state, []byte(reason)) {
				waiting[numberAfter(entry, "goroutine ")] = true
			}
		}
	}
	return waiting
}

// usualDump is the bytes that one goroutine's stack takes as text.
const usualDump = 2 << 10

func dump(size int, all bool) []byte {
	for ; ; size *= 4 {
		text := make([]byte, size)
		if n := runtime.Stack(text, all); n < size {
			return text[:n]
		}
	}
}

// parse yields each goroutine of a dump with its parent. An entry looks like this:
//
//	goroutine 7 [running]:
//	main.work()
//		/src/main.go:12 +0x1d
//	created by main.main in goroutine 1
//		/src/main.go:5 +0x25
func parse(text []byte) iter.Seq2[ID, ID] {
	return func(yield func(id, parent ID) bool) {
		for entry := range bytes.SplitSeq(text, []byte("\n\n")) {
			_, creator, _ := bytes.Cut(entry, []byte("\ncreated by "))
			creator, _, _ = bytes.Cut(creator, []byte("\n"))
			if !yield(numberAfter(entry, "goroutine "), numberAfter(creator, " in goroutine ")) {
				return
			}
		}
	}
}

// numberAfter returns the number that follows the first mark in text, or 0.
func numberAfter(text []byte, mark string) ID {
	_, rest, _ := bytes.Cut(text, []byte(mark))
	digits, _, _ := bytes.Cut(rest, []byte(" "))
	n, _ := strconv.ParseUint(string(digits), 10, 64)
	return ID(n)
}
