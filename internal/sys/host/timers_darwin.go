package host

// WithCoarseTimers calls start: macOS has no timer slack to hand on.
func WithCoarseTimers(start func() error) error { return start() }

// WithUsualTimers calls start.
func WithUsualTimers(start func() error) error { return start() }
