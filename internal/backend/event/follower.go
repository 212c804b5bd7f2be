package event

import "context"

// Follower is told about each batch of commands that is queued under its context. A call on
// several devices uses one to learn of the first failure, and to wait for all its work to
// end.
type Follower interface {
	// Queued is called before the batch can begin.
	Queued()
	// Failed is called before anything that depends on the batch can fail. It must not block.
	Failed(device string, err error)
	// Ended is called once the batch has finished and released its buffers.
	Ended()
}

type followerKey struct{}

// Follow returns a context whose batches are reported to f. If f is nil they are reported
// to no one, even if ctx has a follower.
func Follow(ctx context.Context, f Follower) context.Context {
	return context.WithValue(ctx, followerKey{}, f)
}

// FollowerOf returns the context's follower, or nil.
func FollowerOf(ctx context.Context) Follower {
	f, _ := ctx.Value(followerKey{}).(Follower)
	return f
}
