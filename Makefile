export CGO_ENABLED = 0

# Tests run the built binary, whose changes go test's cache cannot see.
TEST = go test -count=1 ./... ./testdata/harness
BENCH = .

.PHONY: build run test race lint bench

build:
	go build -ldflags='-s -w' -o bin/ ./cmd/mcp-agent

# Starts the agent in a starter folder. Your edits there are kept.
run: build
	bin/mcp-agent init .agent
	cd .agent/plugins/wordcount && GOWORK=off GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -o ../wordcount.wasm .
	cd .agent && ../bin/mcp-agent

test:
	$(TEST)

race:
	CGO_ENABLED=1 $(TEST) -race

# Needs golangci-lint, and npm ci in testdata/node.
lint:
	.ci/lint

# Some rows only: make bench BENCH=Step
bench:
	go test ./cmd/bench -run='^$$' -bench='$(BENCH)' -timeout=1h
