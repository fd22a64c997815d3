//go:build !linux

package confine

import "errors"

// Available says why processes cannot be confined here, or returns nil.
func Available() error { return errors.New("confinement takes Landlock, which only Linux has") }

func restrict(Rules) error { return Available() }
