package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/weft/weft"
)

// world is the processes that share a run, as package mpi has them.
type world interface {
	Rank() int
	Size() int
	Group(ctx context.Context, rt *weft.Runtime, devices ...*weft.Device) (*weft.Group, error)
	Close() error
}

// alone is the world without --mpi.
type alone struct{}

func (alone) Rank() int    { return 0 }
func (alone) Size() int    { return 1 }
func (alone) Close() error { return nil }

func (alone) Group(_ context.Context, rt *weft.Runtime, devices ...*weft.Device) (*weft.Group, error) {
	return rt.Group(devices...)
}

// failureDelay is how long a rank other than 0 keeps its failure to itself. Most failures
// happen on all ranks, and by then rank 0 has told of it and the launcher has ended
// the rest, which takes Open MPI up to two seconds.
const failureDelay = 3 * time.Second

// rankFailure is a failure of a rank other than 0.
type rankFailure struct {
	error
	rank int
}

func (f rankFailure) Unwrap() error { return f.error }

// runAsRank is run with --mpi.
func (c *runCommand) runAsRank(args []string) (err error) {
	if c.world, err = joinWorld(c.Context()); err != nil {
		return err
	}
	rank := c.world.Rank()
	if c.profile != "" {
		c.profile = filepath.Join(c.profile, fmt.Sprintf("rank-%d", rank))
	}
	if rank == 0 {
		return c.run(args)
	}
	leaveSilently.Store(true)
	defer c.SetErr(c.ErrOrStderr())
	c.SetOut(io.Discard)
	c.SetErr(io.Discard)
	if err = c.run(args); err == nil {
		return nil
	} else if c.Context().Err() != nil {
		err = errInterrupted
	}
	time.Sleep(failureDelay)
	return rankFailure{err, rank}
}

// checkShared refuses a program or an input that only one of several ranks could read.
func (c *runCommand) checkShared(files inputs) error {
	if c.world.Size() == 1 {
		return nil
	}
	for _, in := range files {
		info, err := os.Stat(in.path)
		if in.path == "/dev/stdin" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return misusef("with --mpi every rank reads %s, so it must be a file, and not standard input or a pipe", in.path)
		}
	}
	return nil
}
