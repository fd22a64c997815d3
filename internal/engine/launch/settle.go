package launch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
	if err := os.WriteFile(l.settlementDraft(), bytes.Repeat([]byte{' '}, settlementRoom), 0o600); err != nil {
		return fmt.Errorf("reserve room for the settlement: %w", err)
	}
	return nil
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
				return fmt.Errorf("sync the worker's log: %w", err)
			}
		}
	}
	settlement.At = time.Now()
	if err := l.writeDraft(settlement); err != nil {
		return err
	}
	if err := durable.Rename(l.settlementDraft(), l.settlement()); err != nil {
		return fmt.Errorf("put the settlement in place: %w", err)
	}
	// If the keeper's FIFO stays, it only makes someone look at the records.
	_ = os.Remove(reservation.Scope.fifoPath(l.ID()))
	return nil
}

// writeDraft overwrites the reserved draft in place, which takes no new disk space.
func (l Launch) writeDraft(settlement Settlement) error {
	data, err := json.Marshal(settlement)
	if err != nil {
		return fmt.Errorf("encode the settlement: %w", err)
	}
	draft, err := os.OpenFile(l.settlementDraft(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("open the settlement: %w", err)
	}
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return fmt.Errorf("write the settlement: %w", err)
	}
	if err := draft.Truncate(int64(len(data))); err != nil {
		return fmt.Errorf("cut the settlement to size: %w", err)
	}
	if err := draft.Sync(); err != nil {
		return fmt.Errorf("sync the settlement: %w", err)
	}
	if err := draft.Close(); err != nil {
		return fmt.Errorf("close the settlement: %w", err)
	}
	return nil
}

// archive moves the worker's folder into the launch, which leaves the session's
// output path empty for the next one.
func (l Launch) archive(dir string, secrets *masker) error {
	if !durable.Exists(l.Output()) {
		// A worker that removed its folder, or put a link in its place, left nothing.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			if err := os.Mkdir(l.Output(), 0o700); err != nil {
				return fmt.Errorf("archive an empty output: %w", err)
			}
			return nil
		}
		if err := os.Chmod(dir, 0o700); err != nil {
			return fmt.Errorf("make the output folder movable: %w", err)
		}
		if err := os.Rename(dir, l.Output()); err != nil {
			return fmt.Errorf("archive the output: %w", err)
		}
		crash.Point("after archive output")
	}
	// Each step runs whatever became of those before: one unreadable file must not leave the rest unmasked.
	copiesErr := overlay.RemoveCopies(l.Output())
	maskErr := secrets.outputs(l)
	treeErr := durable.SyncTree(l.Output())
	folderErr := durable.Sync(string(l))
	err := errors.Join(copiesErr, maskErr, treeErr, folderErr)
	// What the worker made unreadable cannot become a result either.
	unreadable := errors.Is(err, fs.ErrPermission) && !model.IsDiskFault(err)
	if err != nil && !unreadable {
		return fmt.Errorf("finish the archived output: %w", err)
	}
	return nil
}
