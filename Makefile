export CGO_ENABLED = 0

# Tests run the built binary, whose changes go test's cache cannot see.
TEST = go test -count=1 -timeout=1h ./... ./testdata/harness
BENCH = .

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# These flags only strip and label the program: plain go build gives the same one.
BUILD = go build -trimpath -ldflags='-s -w -X main.version=$(VERSION)'
SYSTEMS = linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64

.PHONY: build build-upstream dist run test test-sdks race race-core lint bench-setup bench

build:
	@$(BUILD) -o bin/ ./cmd/mcp-agent

# go.mod replaces mcp-go's schema validator to start sooner. This shows that the program also builds with the real one.
build-upstream:
	mkdir -p bin/upstream && cp go.mod go.sum bin/upstream/
	go mod edit -dropreplace=github.com/santhosh-tekuri/jsonschema/v6 bin/upstream/go.mod
	$(BUILD) -modfile=bin/upstream/go.mod -mod=mod -o bin/upstream/ ./cmd/mcp-agent

# The docs in an archive are those of the last commit.
dist:
	rm -rf dist && mkdir dist
	@set -e; for system in $(SYSTEMS); do \
		name=mcp-agent_$(VERSION)_$$system; echo $$name; \
		case $$system in windows*) kind=zip exe=.exe;; *) kind=tar.gz exe=;; esac; \
		GOOS=$${system%_*} GOARCH=$${system#*_} $(BUILD) -o bin/$$system/ ./cmd/mcp-agent; \
		git -c tar.umask=022 archive -o dist/$$name.$$kind --prefix=$$name/ --add-file=bin/$$system/mcp-agent$$exe HEAD ':(glob)*.md' docs scripts/examples; \
	done
	cd dist && sha256sum mcp-agent_* > SHA256SUMS

# Starts the agent in a starter folder. Your edits there are kept. The WASM sample is built too, though no rule needs it.
run: build
	bin/mcp-agent init .agent
	cd .agent/plugins/wordcount && GOWORK=off GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -o ../wordcount.wasm .
	cd .agent && ../bin/mcp-agent

test:
	$(TEST)

# The model vendors' SDKs check the fake model. They are large, and so have a module of their own.
test-sdks:
	cd testdata/sdks && go test -count=1 ./...

# With the detector in it, wazero's compiler takes minutes over a guest. These parts use no sync type, whose code would
# lose the detector everywhere and cause false reports.
UNWATCHED = $(foreach part,backend/... frontend ssa,-gcflags=github.com/tetratelabs/wazero/internal/engine/wazevo/$(part)=-race=false)

# GOFLAGS reaches the binary that the tests build.
race:
	CGO_ENABLED=1 GOFLAGS='-race $(UNWATCHED)' $(TEST)

# The in-process tests of the loop, the store and the run, which are quick enough for CI under the detector.
race-core:
	CGO_ENABLED=1 go test -race -count=1 $$(go list ./runtime/... | grep -E '/runtime/(agent|store|run|queue|outbox)(/|$$)')

# Needs golangci-lint, and npm ci in testdata/node.
lint:
	.ci/lint

# Installs Restate, a rival of 250 MB. Its install script would only send telemetry.
bench-setup:
	npm ci --prefix cmd/bench/restate --ignore-scripts
	python3 -m pip install --quiet --upgrade --target bin/python openpyxl==3.1.5 pypdf==7.4.2

# Some rows only: make bench BENCH=Step
bench:
	go test ./cmd/bench -run='^$$' -bench='$(BENCH)' -timeout=1h
