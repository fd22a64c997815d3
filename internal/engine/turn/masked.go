package turn

import (
	"fmt"
	"slices"
)

// Masked maps each of a result's files in which a credential was masked to the
// credentials' variables. A workflow may pass a worker's text on under any name,
// so it goes by the asterisks that the run's launches were left with.
func Masked(traces []Trace, files map[string]string) (map[string][]string, error) {
	masked := map[string][]string{}
	for _, trace := range traces {
		maskings, err := trace.Launch.Maskings()
		if err != nil {
			return nil, fmt.Errorf("read what was masked: %w", err)
		}
		for _, masking := range maskings {
			for name, text := range files {
				if !slices.Contains(masked[name], masking.Variable) && masking.Shows(text) {
					masked[name] = append(masked[name], masking.Variable)
					slices.Sort(masked[name])
				}
			}
		}
	}
	return masked, nil
}
