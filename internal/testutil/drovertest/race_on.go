//go:build race

package drovertest

// raceFlags makes a program as watchful for data races as the test that builds it.
var raceFlags = []string{"-race"}
