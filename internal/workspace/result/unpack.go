package result

import (
	"fmt"
	"maps"
	"os"
)

// Unpack makes dir a publication that was made elsewhere, byte for byte. files
// has its provenance too. It is not synced, since it can be fetched again.
func Unpack(dir string, files map[string]string) error {
	others := maps.Clone(files)
	delete(others, ProvenanceFile)
	if err := CheckNames(others); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("remove the earlier publication: %w", err)
	}
	for name, text := range files {
		if err := writeDraft(dir, name, []byte(text)); err != nil {
			return err
		}
	}
	return nil
}
