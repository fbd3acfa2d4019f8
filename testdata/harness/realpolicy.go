package harness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
)

// AddRealPolicy lays testdata/policies/real in the folder: the policy and its tests, the npm packages that it imports
// and its WASM tool. It also starts the shop that the policy polls, which is always healthy and ships nothing.
// The config must have no [policy] table yet.
func (f *Folder) AddRealPolicy() {
	f.t.Helper()
	Check(f.t, os.Mkdir(f.Path("node_modules"), 0o750))
	for _, name := range []string{"zod", "date-fns", "lodash-es"} {
		Check(f.t, os.Symlink(NeedNPM(f.t, name), filepath.Join(f.Path("node_modules"), name)))
	}
	Check(f.t, os.CopyFS(f.Dir, os.DirFS(Root("testdata", "policies", "real"))))
	Check(f.t, os.Remove(f.Path("tsconfig.json"))) // Its paths hold only in the repository.
	f.Write("plugins/postage.wasm", string(Guest(f.t, f.Read("plugins/postage/main.go"))))

	routes := http.NewServeMux()
	for pattern, body := range map[string]string{"GET /health": `{"status":"ok"}`, "GET /shipments": `[]`, "POST /reminders": `{}`} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body)
		})
	}
	shop := httptest.NewServer(routes)
	f.t.Cleanup(shop.Close)
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+fmt.Sprintf("\n[policy]\nenv = { SHOP_URL = %q }\n", shop.URL))
}
