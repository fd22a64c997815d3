package registry

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func TestAChildInheritsNoGrants(t *testing.T) {
	granted := model.ProfileSettings{
		Harness: "pi", Model: "m", Env: []string{"KEY"}, Allow: []string{"shell", "web"},
		Read: []string{"~/a"}, Write: []string{"/b"}, Args: []string{"-x"}, Confine: new(false),
	}
	if err := granted.Validate(); err != nil {
		t.Error(err)
	}
	got, err := json.Marshal(granted.WithoutGrants())
	if err != nil || string(got) != `{"harness":"pi","model":"m","env":["KEY"]}` {
		t.Errorf("a child inherits %s, error %v", got, err)
	}
}

func TestEveryProblemOfAProfileIsReported(t *testing.T) {
	bad := model.ProfileSettings{
		Harness: "gemini", Env: []string{"KEY=hunter2"}, Allow: []string{"all"},
		Read: []string{"here"}, Stall: "5", Prices: &model.Prices{},
	}
	problems := fmt.Sprint(bad.Validate())
	for _, want := range []string{"gemini", "names, not values", `"all"`, `"here"`, "stall", "prices"} {
		if !strings.Contains(problems, want) {
			t.Errorf("the problems lack %q: %s", want, problems)
		}
	}
	if strings.Contains(problems, "hunter2") {
		t.Errorf("the problems quote a secret: %s", problems)
	}
}

func TestCapabilitiesAgreeWithBehaviour(t *testing.T) {
	for _, adapter := range all {
		name, can := adapter.Name(), adapter.Capabilities()
		if err := (model.ProfileSettings{Harness: name}).Validate(); (err != nil) != can.NeedsProfile {
			t.Errorf("%s: NeedsProfile is %t, and a bare profile gives %v", name, can.NeedsProfile, err)
		}
		if (Sift(name) == nil) != can.StdoutIsReply {
			t.Errorf("%s: a worker prints either events or its reply", name)
		}
		if can.CapAdvice == "" {
			t.Errorf("%s has no advice on caps", name)
		}
	}
}
