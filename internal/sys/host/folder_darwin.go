package host

// WorkingIn finds nothing on macOS.
func WorkingIn(string) map[int][]string { return nil }
