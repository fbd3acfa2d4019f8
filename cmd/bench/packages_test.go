package bench

import (
	"os"
	"testing"

	"mcp-agent/testdata/harness"
)

// BenchmarkScriptPackage has a running worker import a package that it has met before, and do a small job with it.
func BenchmarkScriptPackage(b *testing.B) {
	for _, job := range [][2]string{
		{"lodash", `import _ from 'lodash'
			console.log(JSON.stringify(_.mapValues(_.groupBy([{ c: 'a', n: 3 }, { c: 'b', n: 1 }, { c: 'a', n: 4 }], 'c'), (g) => _.sumBy(g, 'n'))))`},
		{"zod", `import { z } from 'zod'
			console.log(JSON.stringify(z.object({ email: z.email(), count: z.number().int() }).parse({ email: 'a@example.com', count: 3 })))`},
		{"dayjs", `import dayjs from 'dayjs'
			console.log(dayjs('2026-01-31').add(1, 'month').format('ddd D MMM YYYY'))`},
	} {
		b.Run(job[0], func(b *testing.B) {
			f := harness.NewFolder(b, nil)
			harness.Check(b, os.Mkdir(f.Path("node_modules"), 0o750))
			harness.Check(b, os.Symlink(harness.NeedNPM(b, job[0]), f.Path("node_modules/"+job[0])))
			b.Chdir(f.Dir) // where node looks for packages
			compareWarm(b, f, job[1], 10)
		})
	}
}
