package store

import (
	"context"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Pinned is what intake pinned for a run, and as much of the run as says whether that is still needed.
type Pinned struct {
	Run                      string
	Binary, Snapshot, Commit string
	Status                   model.Status
	Integration              model.Integration
	Latest, Cleaned          bool
}

// EachPinned visits every run in the database at path, which may be another workspace's and is left as it is.
func EachPinned(ctx context.Context, path string, visit func(Pinned)) error {
	database, err := schema().Peek(ctx, path)
	if err != nil {
		return err
	}
	defer database.Close()
	return db.Each(ctx, database, func(row db.Row) error {
		var p Pinned
		err := row.Scan(&p.Run, &p.Binary, &p.Snapshot, &p.Commit, &p.Status, &p.Integration, &p.Latest, &p.Cleaned)
		visit(p)
		return err
	}, `WITH pins AS MATERIALIZED (SELECT id, plan ->> '$.drover.path' AS program,
			plan ->> '$.method.snapshot' AS snapshot, plan ->> '$.method.commit' AS method_commit FROM plans)
		SELECT runs.id, program, snapshot, method_commit, status, integration, latest, cleaned
		FROM runs JOIN pins ON pins.id = runs.plan`)
}
