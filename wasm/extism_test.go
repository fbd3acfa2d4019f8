package wasm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"

	"mcp-agent/testdata/harness"
)

// sdkPlugins returns the test plugins that come with the Extism SDK's module, by name.
func sdkPlugins(t *testing.T) map[string][]byte {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk").Output()
	harness.Check(t, err)
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "wasm", "*.wasm"))
	harness.Check(t, err)
	plugins := map[string][]byte{}
	for _, path := range paths {
		plugins[strings.TrimSuffix(filepath.Base(path), ".wasm")], err = os.ReadFile(path)
		harness.Check(t, err)
	}
	return plugins
}

func TestExtismPluginsAgreeWithTheSDK(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", "fixed")
		w.Header()["X-Twice"] = []string{"a", "b"}
		io.WriteString(w, "hello")
	}))
	t.Cleanup(site.Close)
	// For each plugin, the calls to make in turn, as FUNCTION INPUT. Those named "missing" import functions that
	// only the SDK's own tests supply.
	cases := map[string][]string{
		"alloc": {"run_test"}, "config": {"run_test"}, "exit": {"_start"}, "fail": {"run_test"},
		"count_vowels":     {"count_vowels hello world", "count_vowels 中文 aeiou", "count_vowels " + strings.Repeat("ab", 50_001)},
		"count_vowels_std": {"_start ben"}, "std_command": {"_start ben"},
		"fs": {"run_test"}, "fs_std": {"run_test"}, "read_write": {"try_read", "try_write text", "try_read"},
		"hello": {"run_test"}, "hello_haskell": {"testing John"},
		"http":         {"run_test"}, // its host is not granted, so both refuse before any request
		"http_headers": {`http_get {"url":"` + site.URL + `"}`},
		"input_offset": {"input_offset_length hello world"}, "lib": nil, "log": {"run_test"}, "noop": {"run_test"},
		"println": {"run_test"}, "replace": {"run_test a banana"}, "sleep": {"run_test"}, "var": {"run_test", "run_test"},
		"host": {"missing"}, "host_memory": {"missing"}, "host_multiple": {"missing"}, "main": {"missing"}, "nested.c.instr": {"missing"},
	}
	settings := map[string]string{"thing": "hi", "greeting": "Howdy", "code": "5", "duration": "0", "path": "/mnt/test.txt"}
	table, err := toml.Marshal(settings)
	harness.Check(t, err)
	for name, module := range sdkPlugins(t) {
		calls, known := cases[name]
		if !known {
			t.Errorf("there is no case for %s", name)
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := loadRig(t, module, "hosts = ['127.0.0.1']\nwrite = ['mnt']\n[plugins.p.config]\n"+string(table))
			r.write("mnt/test.txt", []byte("hello world!"))
			r.write("oracle/test.txt", []byte("hello world!"))
			if len(calls) == 0 || calls[0] == "missing" {
				if err := r.Plugins()[0].Err; (err != nil) != (len(calls) > 0) || err != nil && !strings.Contains(err.Error(), "does not provide") {
					t.Errorf("loading it gives %v", err)
				}
				return
			}
			oracle, err := extism.NewPlugin(t.Context(), extism.Manifest{
				Wasm: []extism.Wasm{extism.WasmData{Data: module}}, Config: settings,
				AllowedHosts: []string{"127.0.0.1"}, AllowedPaths: map[string]string{r.path("oracle"): "/mnt"},
			}, extism.PluginConfig{
				EnableWasi: true, EnableHttpResponseHeaders: true,
				RuntimeConfig: wazero.NewRuntimeConfigInterpreter(), ModuleConfig: wazero.NewModuleConfig().WithSysWalltime(),
			}, nil)
			harness.Check(t, err)
			defer oracle.Close(t.Context())
			for _, call := range calls {
				function, input, _ := strings.Cut(call, " ")
				compareWithOracle(r, oracle, function, input)
			}
		})
	}
}

func compareWithOracle(r *rig, oracle *extism.Plugin, function, input string) {
	tool, args := "p."+function, object{"input": input}
	if function == "_start" {
		tool, args = "p.run", object{"stdin": input}
	}
	status, output, err := oracle.Call(function, []byte(input))
	switch message := oracle.GetError(); {
	case message != "":
		r.wantError(tool, args, message)
	case err != nil || status != 0:
		r.wantError(tool, args, "the plugin p failed")
	default:
		r.wantText(tool, args, string(output))
	}
}
