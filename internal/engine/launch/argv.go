package launch

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// plainReservation is a Reservation without its JSON methods.
type plainReservation Reservation

// storedReservation keeps arguments exact. One may be a file's name, and a JSON string holds only UTF-8.
type storedReservation struct {
	plainReservation
	// ArgvBytes repeats Argv if any of it is not UTF-8.
	ArgvBytes [][]byte `json:"argv_bytes,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (r Reservation) MarshalJSON() ([]byte, error) {
	stored := storedReservation{plainReservation: plainReservation(r)}
	if slices.ContainsFunc(r.Argv, func(arg string) bool { return !utf8.ValidString(arg) }) {
		for _, arg := range r.Argv {
			stored.ArgvBytes = append(stored.ArgvBytes, []byte(arg))
		}
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, fmt.Errorf("encode a reservation: %w", err)
	}
	return data, nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Reservation) UnmarshalJSON(data []byte) error {
	var stored storedReservation
	if err := json.Unmarshal(data, &stored); err != nil {
		return fmt.Errorf("decode a reservation: %w", err)
	}
	*r = Reservation(stored.plainReservation)
	if stored.ArgvBytes != nil {
		r.Argv = nil
	}
	for _, arg := range stored.ArgvBytes {
		r.Argv = append(r.Argv, string(arg))
	}
	return nil
}
