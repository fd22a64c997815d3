//go:build race

package drovertest

// raceFlags gives a program the race detector, as the test that builds it has. SQLite's translated C is left out: it
// works on memory of its own, and costs time when instrumented. The Makefile has the same flags, so that
// both share Go's build cache.
var raceFlags = []string{
	"-race", "-gcflags=modernc.org/sqlite/lib=-race=false", "-gcflags=modernc.org/libc/...=-race=false",
}
