package engine

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst |
	experimental.CoreFeaturesExceptionHandling

// compile reads the module in a cache folder, with its native code if the folder has that.
func (r *runner) compile(dir string) error {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	binary, err := os.ReadFile(filepath.Join(dir, ModuleFile))
	if err != nil {
		return err
	}
	cache, err := wazero.NewCompilationCacheWithDir(dir)
	if err != nil {
		return err
	}
	config := wazero.NewRuntimeConfig().WithCompilationCache(cache).WithCoreFeatures(features).WithDebugInfoEnabled(false)
	r.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if r.module, err = r.runtime.CompileModule(ctx, binary); err != nil {
		return err
	}
	return r.link(ctx, r.runtime)
}

func (r *runner) shape() Shape {
	exports := r.module.ExportedFunctions()
	shape := Shape{Program: exports["_start"] != nil}
	for _, function := range r.module.ImportedFunctions() {
		module, name, _ := function.Import()
		shape.Extism = shape.Extism || module == envModule
		shape.Imports = append(shape.Imports, module+"."+name)
		if !r.provides(function) {
			shape.Missing = append(shape.Missing, module+"."+name)
		}
	}
	for _, memory := range r.module.ImportedMemories() {
		module, name, _ := memory.Import()
		shape.Imports = append(shape.Imports, module+"."+name)
		shape.Missing = append(shape.Missing, module+"."+name)
	}
	slices.Sort(shape.Imports)
	shape.Imports = slices.Compact(shape.Imports)
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		if callable(exports[name]) && !fromToolchain(name) {
			shape.Functions = append(shape.Functions, name)
		}
	}
	return shape
}

func (r *runner) provides(wanted api.FunctionDefinition) bool {
	moduleName, name, _ := wanted.Import()
	module := r.runtime.Module(moduleName)
	if module == nil {
		return false
	}
	provided := module.ExportedFunctionDefinitions()[name]
	return provided != nil && slices.Equal(provided.ParamTypes(), wanted.ParamTypes()) &&
		slices.Equal(provided.ResultTypes(), wanted.ResultTypes())
}

// callable reports whether an export takes nothing and returns an i32 or nothing.
func callable(function api.FunctionDefinition) bool {
	results := function.ResultTypes()
	return len(function.ParamTypes()) == 0 && (len(results) == 0 || len(results) == 1 && results[0] == api.ValueTypeI32)
}

// fromToolchain reports whether an export is one that compilers add for their own use.
func fromToolchain(name string) bool {
	prefixes := []string{"_", "asyncify_", "emscripten_", "hs_", "stackSave", "wizer", "go_scheduler"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
