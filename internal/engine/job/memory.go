package job

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// lastWordsBytes has room for the stacks that the runtime prints as it dies.
const lastWordsBytes = 8 << 20

// AuditOutOfMemoryMark tells the child that its audit took all memory, and is not to run again.
func (j Job) AuditOutOfMemoryMark() string { return j.path("audit-out-of-memory") }

// diedOfMemory reads what a dead child added to its log from an offset on.
func diedOfMemory(log string, from int64) bool {
	file, err := os.Open(log)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	words, _ := io.ReadAll(io.NewSectionReader(file, max(from, info.Size()-lastWordsBytes), lastWordsBytes))
	return workflow.DiedOfMemory(words)
}

// endOutOfMemory writes the receipt that a child which died of its workflow's
// memory could not. If only the audit is to blame, it prepares another entry instead.
func (j Job) endOutOfMemory(ctx context.Context, a Assignment) error {
	// Workers of other branches go on, and their answers are kept.
	if err := j.Scope().AwaitIdle(ctx); err != nil {
		return err
	}
	receipt := j.Interrupted(ctx, a.Order.Plan.Drover)
	if receipt.Code == model.AuditInterrupted && !durable.Exists(j.AuditOutOfMemoryMark()) {
		return durable.Mark(j.AuditOutOfMemoryMark())
	}
	if receipt.Code == model.Interrupted {
		mistake := workflow.OutOfMemory(a.Order.Plan.Method.Folder)
		receipt = receipt.Halted(model.Haltf(model.WorkflowError, "%v", mistake))
	}
	receipt.Entry = a.Entry.Number
	receipt.Ended = time.Now()
	return durable.CacheJSON(j.ReceiptPath(), receipt)
}
