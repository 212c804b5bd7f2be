package site

// Place sets the site of the ops that are traced from now on through a tracer's
// *weft.Runtime, for a caller whose user writes something other than Go. The
// zero Site restores the default. The root package provides the function.
var Place func(tracerRuntime any, at Site)
