// Package wefttest holds what the suites in internal/checks share: small arrays to start
// from, ways to call a function, and assertions about arrays, errors and plans.
//
// It may import the root package and what is below it, testrt and testdevice.
package wefttest
