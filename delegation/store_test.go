package delegation

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drover-cli/drover/internal/sys/db"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB) *Store {
	store := ok(Open(t.Context(), filepath.Join(t.TempDir(), "delegations.db")))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func TestTheStoreFollowsItsModel(t *testing.T) {
	ctx, shared := t.Context(), open(t)
	rapid.Check(t, func(t *rapid.T) {
		tx := ok(shared.owned.Begin())
		defer func() { _ = tx.Rollback() }()
		store := shared.In(tx)
		var model []Record
		key := rapid.SampledFrom([]string{"a", "b", "c", "d", "it's"})
		parent := rapid.SampledFrom([]string{"", "p", "q"})
		withID := func(id string) int { return slices.IndexFunc(model, func(r Record) bool { return r.ID == id }) }
		withTask := func(task string) int {
			return slices.IndexFunc(model, func(r Record) bool { return r.ChildTaskID == task })
		}
		same := func(got []Record, keep func(Record) bool) {
			want := slices.DeleteFunc(slices.Clone(model), func(r Record) bool { return !keep(r) })
			equal := func(a, b Record) bool {
				a.UpdatedAt = b.UpdatedAt
				return reflect.DeepEqual(a, b)
			}
			if !slices.EqualFunc(got, want, equal) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		found := func(i int, got Record, err error) {
			if i >= 0 {
				same([]Record{got}, func(r Record) bool { return r.ID == model[i].ID })
			} else if !errors.Is(err, ErrNotFound) {
				t.Fatalf("got %+v, %v for a missing record", got, err)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"create": func(t *rapid.T) {
				l := Lineage{
					ID: key.Draw(t, "id"), ChildTaskID: key.Draw(t, "task"),
					ParentSessionID: parent.Draw(t, "parent"), Depth: rapid.IntRange(0, 5).Draw(t, "depth"),
					ParentTaskID: "pt", ParentAgent: "pa", ChildAgent: "ca", ChildSessionID: "cs",
				}
				got, err := store.Create(ctx, l)
				if taken := withID(l.ID) >= 0 || withTask(l.ChildTaskID) >= 0; taken != errors.Is(err, ErrExists) {
					t.Fatalf("taken is %v, and Create says %v", taken, err)
				} else if !taken {
					model = append(model, Record{Lineage: l, Status: Dispatched, CreatedAt: got.CreatedAt})
				}
				found(withID(got.ID), got, err)
			},
			"complete": func(t *rapid.T) {
				id, text := key.Draw(t, "id"), rapid.String().Draw(t, "text")
				var failure error
				if rapid.Bool().Draw(t, "fails") {
					failure = errors.New("no: " + text)
				}
				first, err := store.MarkCompleted(ctx, id, text, failure)
				i := withID(id)
				if (i < 0) != errors.Is(err, ErrNotFound) || first != (i >= 0 && model[i].Status == Dispatched) {
					t.Fatalf("MarkCompleted says %v, %v", first, err)
				}
				if first && failure != nil {
					model[i].Status, model[i].Error = Completed, failure.Error()
				} else if first {
					model[i].Status, model[i].Result = Completed, ok(json.Marshal(text))
				}
			},
			"claim": func(t *rapid.T) {
				id := key.Draw(t, "id")
				i := withID(id)
				if claimed := ok(store.ClaimDelivery(ctx, id)); claimed != (i >= 0 && model[i].Status == Completed) {
					t.Fatalf("ClaimDelivery says %v", claimed)
				} else if claimed {
					model[i].Status = Delivered
				}
			},
			"delete": func(t *rapid.T) {
				id := key.Draw(t, "id")
				ok(0, store.Delete(ctx, id))
				model = slices.DeleteFunc(model, func(r Record) bool { return r.ID == id })
			},
			"find": func(t *rapid.T) {
				k, p := key.Draw(t, "key"), parent.Draw(t, "parent")
				got, err := store.Find(ctx, k)
				found(withID(k), got, err)
				got, err = store.FindByChildTask(ctx, k)
				found(withTask(k), got, err)
				same(ok(store.Undelivered(ctx)), func(r Record) bool { return r.Status != Delivered })
				waiting := func(r Record) bool { return r.Status != Delivered && r.ParentSessionID == p }
				same(ok(store.UndeliveredTo(ctx, p)), waiting)
			},
			"": func(*rapid.T) { same(ok(store.All(ctx)), func(Record) bool { return true }) },
		})
	})
}

func TestResultsRoundTripAsJSON(t *testing.T) {
	ctx, store := t.Context(), open(t)
	huge := `"` + strings.Repeat("x", 3<<20) + `"`
	for i, text := range []string{`null`, `""`, `9007199254740993`, `{"a":[1,"é\u0000",null]}`, huge} {
		record := ok(store.Create(ctx, Lineage{ChildAgent: "a", ChildTaskID: fmt.Sprint(i)}))
		ok(store.MarkCompleted(ctx, record.ID, json.RawMessage(text), nil))
		record = ok(store.Find(ctx, record.ID))
		var again Record
		encoded := ok(json.Marshal(record))
		err := json.Unmarshal(encoded, &again)
		if err != nil || string(record.Result) != text || !reflect.DeepEqual(record, again) {
			t.Errorf("%.50s came back as %.50s and %.50s (%v)", text, record.Result, again.Result, err)
		}
		if !strings.Contains(string(encoded), `"parent_session_id":null`) {
			t.Errorf("no null parent in %.500s", encoded)
		}
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	ctx, store := t.Context(), open(t)
	for _, l := range []Lineage{{ChildAgent: "a"}, {ChildTaskID: "t"}, {ChildAgent: "a", ChildTaskID: "t", Depth: -1}} {
		if _, err := store.Create(ctx, l); err == nil {
			t.Errorf("created %+v", l)
		}
	}
	record := ok(store.Create(ctx, Lineage{ChildAgent: "a", ChildTaskID: "t"}))
	if _, err := store.MarkCompleted(ctx, record.ID, make(chan int), nil); err == nil {
		t.Error("completed with a result that has no JSON")
	}
	if all := ok(store.All(ctx)); len(all) != 1 || all[0].Status != Dispatched {
		t.Errorf("the records are %+v", all)
	}
}

func TestTheSchemaRefusesIllegalMoves(t *testing.T) {
	ctx, store := t.Context(), open(t)
	for _, id := range []string{"dispatched", "delivered"} {
		ok(store.Create(ctx, Lineage{ID: id, ChildAgent: "a", ChildTaskID: id}))
	}
	ok(store.MarkCompleted(ctx, "delivered", 1, nil))
	ok(store.ClaimDelivery(ctx, "delivered"))
	for _, change := range []string{
		`status = 'completed' WHERE id = 'dispatched'`,
		`status = 'completed', result = '1', error = 'both' WHERE id = 'dispatched'`,
		`status = 'delivered', result = '1' WHERE id = 'dispatched'`,
		`status = 'completed' WHERE id = 'delivered'`,
	} {
		if _, err := store.owned.Exec(`UPDATE delegations SET ` + change); err == nil {
			t.Errorf("allowed: %s", change)
		}
	}
}

func TestLookUpsUseIndexes(t *testing.T) {
	store := open(t)
	for _, query := range []string{byID, byChildTask, undelivered, undeliveredTo} {
		plan := ok(db.All(t.Context(), store.db, func(row db.Row) (step string, err error) {
			err = row.Scan(new(int), new(int), new(int), &step)
			return step, err
		}, `EXPLAIN QUERY PLAN `+strings.Replace(query, "?", "'x'", 1)))
		if !strings.Contains(plan[0], "USING INDEX") {
			t.Errorf("%s\nis run as %q", query, plan)
		}
	}
}

var manyDelivered = flag.Int("delivered", 1_000_000, "the larger number of records in BenchmarkLookUps")

// BenchmarkLookUps has 10 undelivered records among many delivered ones.
func BenchmarkLookUps(b *testing.B) {
	for _, delivered := range []int{1_000, *manyDelivered} {
		ctx, store := b.Context(), open(b)
		ok(store.owned.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO delegations (`+columns+`)
			SELECT 'd' || i, '', 'p' || i, '', 'a', 't' || i, '', 1, 'delivered', 0, 0, NULL, '1' FROM n`, delivered))
		for i := range 10 {
			ok(store.Create(ctx, Lineage{ChildAgent: "a", ChildTaskID: fmt.Sprint("open", i)}))
		}
		b.Run(fmt.Sprint("FindByChildTask/", delivered), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				ok(store.FindByChildTask(ctx, fmt.Sprint("t", 1+i*7919%delivered)))
			}
		})
		b.Run(fmt.Sprint("Undelivered/", delivered), func(b *testing.B) {
			for b.Loop() {
				ok(store.Undelivered(ctx))
			}
		})
	}
}
