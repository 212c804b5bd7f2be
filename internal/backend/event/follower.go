package event

import "context"

// Follower is told of each batch that is queued under its context.
type Follower interface {
	// Queued is called before the batch can begin.
	Queued()
	// Failed is called before anything that depends on the batch can fail. It must not block.
	Failed(device string, err error)
	// Ended is called once the batch holds nothing.
	Ended()
}

type followerKey struct{}

// Follow returns the context whose batches f follows, or no one if that is nil.
func Follow(ctx context.Context, f Follower) context.Context {
	return context.WithValue(ctx, followerKey{}, f)
}

// FollowerOf returns the context's follower, or nil.
func FollowerOf(ctx context.Context) Follower {
	f, _ := ctx.Value(followerKey{}).(Follower)
	return f
}
