package config

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func loadWithEnvFile(t *testing.T, config, env string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(dir, FileName), []byte(config), 0o600))
	harness.Check(t, os.WriteFile(filepath.Join(dir, EnvFileName), []byte(env), 0o600))
	return Load(Options{File: filepath.Join(dir, FileName)})
}

const usesVariable = "[policy]\nenv = { V = '${SOME_VALUE}' }\n"

func TestAnEnvFileIsReadAsPeopleWriteIt(t *testing.T) {
	for env, want := range map[string]string{
		"SOME_VALUE=plain":                                  "plain",
		"\uFEFF# note\r\n\r\nSOME_VALUE=windows\r\n":        "windows",
		"export SOME_VALUE = \"two words\" # note\n":        "two words",
		"SOME_VALUE=pa$5WORD#1${X}==\n":                     "pa$5WORD#1${X}==",
		"SOME_VALUE='C:\\notes'\n":                          `C:\notes`,
		"SOME_VALUE=\"first\nsecond\\nthird\"\nOTHER=1\n":   "first\nsecond\nthird",
		"SOME_VALUE=\nOTHER=1\n":                            "",
		"SOME_VALUE=old\nSOME_VALUE=密钥   # the newer one\n": "密钥",
	} {
		c, err := loadWithEnvFile(t, usesVariable, env)
		if err != nil || c.Require(Sections...) != nil || c.Policy.Env["V"] != want {
			t.Errorf("%q: want %q, got %+v, %v", env, want, c, err)
		}
	}
}

func TestTheEnvironmentWinsAndIsLeftAlone(t *testing.T) {
	t.Setenv("SOME_VALUE", "from the shell")
	t.Setenv("SHELL_ONLY", "x")
	c, err := loadWithEnvFile(t, usesVariable+"[agent]\nname = '${SHELL_ONLY}${PATH}'", "SOME_VALUE=from the file\nUNUSED=an ordinary name\n")
	harness.Check(t, err)
	if _, leaked := os.LookupEnv("UNUSED"); leaked || c.Policy.Env["V"] != "from the shell" {
		t.Errorf("got %q, and leaked is %v", c.Policy.Env["V"], leaked)
	}
	if got := Redact("from the file, an ordinary name", c.Secrets()); got != "***, ***" {
		t.Errorf("redacted to %q", got)
	}
	if got := c.EnvironmentOnly(); !slices.Equal(got, []string{"SHELL_ONLY"}) {
		t.Errorf("only the environment has %q", got)
	}
}

func TestABrokenEnvFileCountsOnlyWhenItIsNeeded(t *testing.T) {
	for _, bad := range []string{"sk-secret-alone", "KEY='sk-secret-open", "=sk-secret", "sksecret"} {
		env := "A=1\n" + bad + "\nSOME_VALUE=sk-secret-after\n"
		if _, err := loadWithEnvFile(t, usesVariable, env); err == nil || !strings.Contains(err.Error(), ".env:2: ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", bad, err)
		}
		if _, err := loadWithEnvFile(t, "", env); err != nil {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestASavedVariableIsPrivateAndReadsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), EnvFileName)
	harness.Check(t, os.WriteFile(path, []byte("# mine\nexport KEY=old\nOTHER=1"), 0o644))
	for _, value := range []string{`"quoted"`, "a #b", "sk-$ABC"} {
		harness.Check(t, SaveVariable(path, "KEY", value))
		if got := (envFile{}).overlaidWith(path).values["KEY"]; got != value {
			t.Errorf("saved %q, read %q", value, got)
		}
	}
	text, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); string(text) != "# mine\nOTHER=1\nKEY=sk-$ABC\n" || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %q with mode %v", text, info.Mode())
	}
}

func FuzzEnvFile(f *testing.F) {
	harness.Seed(f, "# note\nexport A=\"b\\\"\nc\" # d\nE= #\nF='g'\nH: i\n")
	f.Fuzz(func(t *testing.T, data []byte) {
		if values, badLine := parseEnv(string(data)); (values == nil) != (badLine > 0) {
			t.Errorf("got %q and line %d", values, badLine)
		}
	})
}
