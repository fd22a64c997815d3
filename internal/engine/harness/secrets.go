package harness

// Secrets lists the values in an environment that must be masked in records.
func Secrets(environ []string) []string { return environmentOf(environ).secrets() }
