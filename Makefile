TOOLS := $(CURDIR)/.tools/bin
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)

.PHONY: test lint

# The race detector needs a C compiler; without one the tests still run.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# The tests run programs that they build themselves, which go's cache cannot see.
test:
	go test $(RACE) -tags crashpoints -count=1 -timeout 60m ./...

lint: $(LINT)
	go vet ./...
	go vet -tags crashpoints ./...
	CGO_ENABLED=0 GOOS=darwin go build ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	cp $(TOOLS)/golangci-lint $@
