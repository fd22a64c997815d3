package holds

import "time"

// raiseEvery is how long a provider must go without a rate limit for one more launch at once.
const raiseEvery = time.Minute

// throttle bounds a key's launches at once. A rate limit halves the bound. Each answer and
// each quiet minute adds one, until it is back where it began. The zero throttle is no bound.
type throttle struct {
	Limit int `json:"limit"`
	// Was is how many were at work before the first rate limit.
	Was     int       `json:"was"`
	Lowered time.Time `json:"lowered"`
}

// lowered is the throttle after a launch has met a rate limit.
func (t throttle) lowered(launched time.Time, atWork int, now time.Time) throttle {
	// A launch from before the last lowering says nothing about the present bound.
	if !launched.After(t.Lowered) {
		return t
	}
	tooMany := atWork
	if t.Limit > 0 {
		tooMany = min(atWork, t.Limit)
	}
	return throttle{Limit: max(tooMany/2, 1), Was: max(t.Was, atWork), Lowered: now}.plus(0)
}

// raised is the throttle after the quiet time since a hold was lifted, if it was.
func (t throttle) raised(lifted, now time.Time) throttle {
	if lifted.IsZero() {
		return t
	}
	return t.plus(int(now.Sub(lifted) / raiseEvery))
}

func (t throttle) plus(launches int) throttle {
	t.Limit += launches
	if t.Limit >= t.Was {
		return throttle{}
	}
	return t
}

// end is when quiet time alone will have removed the bound.
func (t throttle) end(lifted time.Time) time.Time {
	return lifted.Add(time.Duration(t.Was-t.Limit) * raiseEvery)
}
