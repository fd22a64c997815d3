package turn

import (
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/engine/launch"
)

// Maskings lists what was masked in the launches.
func Maskings(traces []Trace) ([]launch.Masking, error) {
	var all []launch.Masking
	for _, trace := range traces {
		maskings, err := trace.Launch.Maskings()
		if err != nil {
			return nil, fmt.Errorf("read what was masked: %w", err)
		}
		all = append(all, maskings...)
	}
	return all, nil
}

// Masked maps each of a result's files in which a credential was masked to the
// credentials' variables. A workflow may pass a worker's text on under any name,
// so it goes by the asterisks that the maskings left.
func Masked(maskings []launch.Masking, files map[string]string) map[string][]string {
	masked := map[string][]string{}
	for _, masking := range maskings {
		for name, text := range files {
			if !slices.Contains(masked[name], masking.Variable) && masking.Shows(text) {
				masked[name] = append(masked[name], masking.Variable)
				slices.Sort(masked[name])
			}
		}
	}
	return masked
}
