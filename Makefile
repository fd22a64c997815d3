TOOLS := $(CURDIR)/.tools/bin
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)
ESLINT := .ci/eslint/node_modules/.bin/eslint

.PHONY: quick test chaos lint

# Everything but the slow tests, and only the packages that a change can affect.
quick:
	go test -short -tags crashpoints ./...

# The race detector needs a C compiler; without one the tests still run. The flags are those of
# internal/testutil/drovertest/race_on.go, which says why SQLite is left out.
RACE_FLAGS := -race -gcflags=modernc.org/sqlite/lib=-race=false -gcflags=modernc.org/libc/...=-race=false
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),$(RACE_FLAGS))

# The tests run programs that they build themselves, which go's cache cannot see.
# Without GORACE, every process with the race detector sleeps for a second before it exits.
test:
	GORACE=atexit_sleep_ms=0 go test $(RACE) -tags crashpoints -count=1 -timeout 60m ./...

# 1,000 random kills, 2,000 Git commands of the user's, a crash at every pass of every crash point, and a full batch
# and a bad night through every agent CLI.
SEED ?= 1
chaos:
	go test -tags crashpoints -count=1 -timeout 120m -v -run '^TestChaos$$' ./cmd/drover -kills 1000 -git-operations 2000 -seed $(SEED)
	go test -tags crashpoints -count=1 -timeout 120m -run '^TestCrash' ./cmd/drover -every-pass
	go test -tags crashpoints -count=1 -timeout 120m -run '^TestReviewsRideOut' ./cmd/drover -full-batches
	go test -tags crashpoints -count=1 -timeout 120m -v -run '^TestANightInMiniature$$' ./cmd/drover -full-night

lint: $(LINT) $(ESLINT)
	go vet ./...
	go vet -tags crashpoints ./...
	CGO_ENABLED=0 GOOS=darwin go build ./...
	$(LINT) run ./...
	$(ESLINT) --config .ci/eslint/eslint.config.js --max-warnings 0 internal/ui/report/assets internal/engine/harness

$(ESLINT): .ci/eslint/package-lock.json
	cd .ci/eslint && npm ci --loglevel=error
	touch $@

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	cp $(TOOLS)/golangci-lint $@

NFPM_VERSION := v2.48.0
NFPM := $(TOOLS)/nfpm-$(NFPM_VERSION)
VERSION = $(patsubst v%,%,$(shell git describe --tags --always --dirty 2>/dev/null || echo devel))
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
PROGRAMS = $(notdir $(wildcard cmd/*))
DIST = dist

.PHONY: dist
dist: $(NFPM)
	NFPM='$(NFPM)' VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' PROGRAMS='$(PROGRAMS)' DIST='$(DIST)' packaging/dist.sh

$(NFPM):
	GOBIN=$(TOOLS) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	cp $(TOOLS)/nfpm $@

# ONLY=batch,idle runs some sections; QUICK=1 uses tiny inputs; CLONES=a,b gives histories to replay.
# See docs/performance.md.
.PHONY: bench
bench:
	go run ./bench -only='$(ONLY)' -clones='$(CLONES)' $(if $(QUICK),-quick)

.PHONY: bench-fleet
bench-fleet:
	go test -run '^$$' -bench OneHostAgainstThree -benchtime 1x ./cmd/drover-fleet
