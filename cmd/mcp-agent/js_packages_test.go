package main

import (
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestTheModelUsesPackagesAndCannotChangeThemUnasked(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml":              "policy.file = 'rules/main.js'\n" + serversAt("filesystem", "nodejs --write=."),
		"rules/main.js":               "",
		"node_modules/greet/index.js": "module.exports = 'hello'",
	})
	f.Model.Script(scriptOf("require('greet') + ' there'"), harness.Say("done"))
	f.Output("ask", "go")
	if requests := f.Model.Requests(); !strings.Contains(requests[0].Body, "npm packages: greet.") || !strings.Contains(requests[1].Body, "hello there") {
		t.Errorf("the model was sent %s", requests[1].Body)
	}
	for _, step := range []harness.Reply{
		harness.Use("filesystem__write_file", fields{"path": "node_modules/greet/index.js", "content": ""}),
		scriptOf("require('fs').writeFileSync('node_modules/new.js', '')"),
		scriptOf("require('fs').renameSync('node_modules', 'other')"),
	} {
		play(t, f, step)
		mustFail(t, f.Run("ask", "--approval", "full-access", "go"), 1, "needs approval")
	}
}

func TestRealPackagesWorkInAScript(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	harness.Check(t, os.Mkdir(f.Path("node_modules"), 0o750))
	for _, name := range []string{"iconv-lite", "safer-buffer", "jose", "zod"} {
		if err := os.Symlink(harness.NeedNPM(t, name), f.Path("node_modules/"+name)); err != nil {
			t.Skip(err)
		}
	}
	mustEqual(t, "the output", f.Output("js", "-e", `import iconv from 'iconv-lite'
		import * as jose from 'jose'
		import { z } from 'zod'
		const keys = await jose.generateKeyPair('ES256')
		const token = await new jose.SignJWT({ a: 1 }).setProtectedHeader({ alg: 'ES256' }).sign(keys.privateKey)
		console.log(iconv.encode('中文', 'gbk').toString('hex'), z.object({ a: z.number() }).parse((await jose.jwtVerify(token, keys.publicKey)).payload))`),
		"d6d0cec4 { a: 1 }")
}

func TestAnImportIsNoPrivateData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := plantedFolder(t, leakConfig(s, "nodejs"))
	f.Write("node_modules/one/index.js", "exports.path = '/composed'")
	play(t, f, scriptOf(`await fetch('%s' + require('one').path)`, s.URL))
	f.Output("ask", "Look at "+s.URL)
	mustHold(t, s.heard(), "/composed")
}
