package locator

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
)

func TestASubdirIsATargetOfItsOwn(t *testing.T) {
	const repository = "https://github.com/o/r"
	for _, params := range []map[string]string{
		{"subdir": "services/api", "shared": "lib;proto"},
		{"subdir": " /services//api/ ", "shared": "proto/, ./lib;"},
		{"Subdir": "./services/api", "Shared": `["proto","lib"]`},
	} {
		got, err := Options{}.fromEntry(entry{source: repository, params: params})
		if err != nil || got.Identity != "github.com/o/r//services/api" || got.Name != "api" ||
			got.Locator != repository || !slices.Equal(got.Shared, []string{"lib", "proto"}) {
			t.Errorf("%v gives %+v, %v", params, got, err)
		}
	}
	for _, subdir := range []string{"", ".", "/"} {
		params := map[string]string{"subdir": subdir, "shared": ".."}
		got, err := Options{}.fromEntry(entry{source: repository, params: params})
		if err != nil || got.Identity != "github.com/o/r" || got.Subdir != "" || got.Shared != nil {
			t.Errorf("%q gives %+v, %v", subdir, got, err)
		}
	}
}

func TestABadSubdirIsRefused(t *testing.T) {
	for want, e := range map[string]entry{
		"no path in a repository": {source: "github.com/o/r", params: map[string]string{"subdir": "../x"}},
		"its shared folders":      {source: "github.com/o/r", params: map[string]string{"subdir": "x", "shared": "lib/*"}},
		`it has no "x"`:           {source: t.TempDir(), params: map[string]string{"subdir": "x"}},
		"documents have no subdir": {
			source: t.TempDir(), kind: string(target.Documents), params: map[string]string{"subdir": "x"},
		},
		"source,subdir,revision and the row https://github.com/o/r,services/x,main": {
			source: "https://github.com/o/r/tree/main/services/x",
		},
		"the row https://gitlab.com/g/s/r,x,v1": {source: "https://gitlab.com/g/s/r/-/tree/v1/x"},
	} {
		if _, err := (Options{}).fromEntry(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
