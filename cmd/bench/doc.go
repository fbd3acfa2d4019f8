// Package bench holds the benchmarks that `make bench` runs through the built binary.
//
// A row gives mcp-agent's figure, then that of a floor (a bare Go program that does only the unavoidable part of the
// job) measured in the same run, and their ratio. BENCH_PICOCLAW and BENCH_MCPHOST may name the binaries of those
// agents, which then join the rows for a question and a step.
package bench
