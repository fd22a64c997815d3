//go:build !crashpoints

package crash

// Point marks an instant at which the process must be safe to kill.
func Point(string) {}
