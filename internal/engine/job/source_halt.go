package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// SourceHalt gives an error of package source its cause.
func SourceHalt(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	unavailable, ok := errors.AsType[*source.Unavailable](err)
	switch {
	case !ok:
		return model.Gravest(fmt.Errorf("acquire the source: %w", err), model.Because(model.PreparationFailed))
	case unavailable.HostFault.Kind != "":
		// The controller makes a stop of it if the fault is this target's alone.
		return &model.Halt{Code: model.GitHostHeld, Reason: unavailable.Reason, HostFault: unavailable.HostFault}
	case unavailable.LoginRefused:
		return &model.Halt{Code: model.GitLoginRefused, Reason: unavailable.Reason}
	}
	return &model.Halt{Code: model.SourceUnavailable, Reason: unavailable.Reason}
}
