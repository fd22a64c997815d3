//go:build !race

package drovertest

var raceFlags []string
