package launch

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness/overlay"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// settlementRoom is one block, more than any settlement needs.
const settlementRoom = 4096

func (l Launch) settlementDraft() string { return l.path("settlement.draft") }

// reserveSettlement claims the settlement's disk space before the worker starts,
// so that a disk that fills meanwhile cannot cost a finished answer.
func (l Launch) reserveSettlement() error {
	return os.WriteFile(l.settlementDraft(), bytes.Repeat([]byte{' '}, settlementRoom), 0o600)
}

// settle makes the logs and outputs durable, and only then says so. It can be
// repeated after a failure at any point.
func (l Launch) settle(reservation Reservation, settlement Settlement, secrets *masker) error {
	if reservation.Archive {
		if err := l.archive(reservation.Dir, secrets); err != nil {
			return err
		}
	}
	if err := secrets.logs(l); err != nil {
		return err
	}
	l.compactLogs(reservation)
	for _, log := range []string{l.Stdout(), l.Stderr()} {
		if info, err := os.Stat(log); err == nil && info.Size() > 0 {
			if err := durable.Sync(log); err != nil {
				return err
			}
		}
	}
	settlement.At = time.Now()
	data, err := json.Marshal(settlement)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(l.settlementDraft(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Truncate(int64(len(data))), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := durable.Rename(l.settlementDraft(), l.settlement()); err != nil {
		return err
	}
	// A bell that stays only makes someone look at the records.
	_ = os.Remove(reservation.Scope.bellPath(l.ID()))
	return nil
}

// archive moves the worker's folder into the launch, which leaves the session's
// output path empty for the next one.
func (l Launch) archive(dir string, secrets *masker) error {
	if !durable.Exists(l.Output()) {
		// A worker that removed its folder, or put a link in its place, left nothing.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return os.Mkdir(l.Output(), 0o700)
		}
		if err := errors.Join(os.Chmod(dir, 0o700), os.Rename(dir, l.Output())); err != nil {
			return err
		}
		crash.Point("after archive output")
	}
	err := overlay.RemoveCopies(l.Output())
	err = errors.Join(err, secrets.outputs(l), durable.SyncTree(l.Output()), durable.Sync(string(l)))
	// What the worker made unreadable cannot become a result either.
	if errors.Is(err, fs.ErrPermission) && !model.IsDiskFault(err) {
		return nil
	}
	return err
}
