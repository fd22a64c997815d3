package confine

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestArgumentsCarryTheRulesAndTheCommand(t *testing.T) {
	given := Rules{Read: []string{"/a b", "--"}, Write: []string{"--read"}}
	command := []string{"/bin/tool", "--write", "/", "--"}
	rules, argv, err := parseArgs(given.Wrap("drover", command)[2:])
	if err != nil || !slices.Equal(argv, command) {
		t.Fatalf("got %q, %v", argv, err)
	}
	want := Rules{Read: append(system().Read, given.Read...), Write: append(system().Write, given.Write...)}
	if !reflect.DeepEqual(rules, want) {
		t.Errorf("got %q, want %q", rules, want)
	}
}

func TestMalformedArgumentsAreRefused(t *testing.T) {
	for _, line := range []string{"", "--", "/bin/tool arg", "--read /a", "--read -- /bin/tool", "--all / -- /bin/tool"} {
		if _, _, err := parseArgs(strings.Fields(line)); !errors.Is(err, errUsage) {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
