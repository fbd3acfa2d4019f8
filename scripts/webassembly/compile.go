package webassembly

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst |
	experimental.CoreFeaturesExceptionHandling

// A worker keeps the modules that it used last, in memory only: native code that a script's worker wrote to disk could
// not be trusted by another.
const keptModules, keptBytes = 256, 8 << 20

// runtimeConfig has every runtime of the process share one engine. It is chosen once: wazero would choose for each
// runtime, and take the interpreter whenever memory is short.
var runtimeConfig = sync.OnceValue(func() wazero.RuntimeConfig {
	shared := func(config wazero.RuntimeConfig) wazero.RuntimeConfig {
		return config.WithCompilationCache(wazero.NewCompilationCache()).WithCoreFeatures(features).WithDebugInfoEnabled(false)
	}
	native := shared(wazero.NewRuntimeConfigCompiler())
	if _, err := catch(func() (wazero.Runtime, error) { return wazero.NewRuntimeWithConfig(context.Background(), native), nil }); err != nil {
		return shared(wazero.NewRuntimeConfigInterpreter()) // for another processor, or a system that forbids native code
	}
	return native
})

// compiler compiles every module, so that all agree on the ids of function types.
var compiler = sync.OnceValue(func() wazero.Runtime { return wazero.NewRuntimeWithConfig(context.Background(), runtimeConfig()) })

// catch is for wazero's compiler, which panics when the system gives it no memory for code.
func catch[T any](compile func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
	}()
	return compile()
}

// module is compiled code, which never changes. Any goroutine may use it.
type module struct {
	*shape // nil for a generated one
	code   wazero.CompiledModule
	// signatures are those of the exported functions.
	signatures map[string]signature

	key  moduleKey
	size int
	once sync.Once
	err  error
}

type moduleKey struct {
	hash      [sha256.Size]byte
	generated bool
}

var recent struct {
	sync.Mutex
	modules []*module // the one that was used last is last
	bytes   int
}

// compile returns a script's module, or one of assemble.go's if generated is set.
func compile(binary []byte, generated bool) (*module, error) {
	m := remember(moduleKey{sha256.Sum256(binary), generated}, len(binary))
	m.once.Do(func() { m.err = m.build(binary) })
	return m, m.err
}

func remember(key moduleKey, size int) *module {
	recent.Lock()
	defer recent.Unlock()
	var m *module
	if i := slices.IndexFunc(recent.modules, func(m *module) bool { return m.key == key }); i >= 0 {
		m = recent.modules[i]
		recent.modules = slices.Delete(recent.modules, i, i+1)
	} else {
		m = &module{key: key, size: size}
		recent.bytes += size
	}
	recent.modules = append(recent.modules, m)
	// The module of a script outlasts the generated ones that came after it, however large it is.
	for len(recent.modules) > keptModules || !key.generated && recent.bytes > keptBytes && len(recent.modules) > 1 {
		recent.bytes -= recent.modules[0].size
		recent.modules = slices.Delete(recent.modules, 0, 1)
	}
	return m
}

func (m *module) build(binary []byte) (err error) {
	if !m.key.generated {
		if m.shape, binary, err = prepare(binary); err != nil {
			return err
		}
	}
	m.code, err = catch(func() (wazero.CompiledModule, error) { return compiler().CompileModule(context.Background(), binary) })
	if err != nil {
		return err
	}
	runtime.AddCleanup(m, release, m.code)
	if m.key.generated {
		return nil
	}
	m.signatures = map[string]signature{}
	for name, exported := range m.code.ExportedFunctions() {
		m.signatures[name] = signature{string(exported.ParamTypes()), string(exported.ResultTypes())}
	}
	if m.start != "" && m.signatures[m.start] != (signature{}) {
		return errors.New("the start function must take and return nothing")
	}
	return nil
}

// release has the engine forget compiled code. Its instances go on working.
func release(code wazero.CompiledModule) { _ = code.Close(context.Background()) } // it cannot fail

// instantiate runs none of the code. resolve gives the instance for each module that is imported from.
//
// A runtime holds its instances until they are closed, and nobody knows when a script is done with one. So each has
// a runtime to itself, and the garbage collector frees both.
func instantiate(ctx context.Context, code wazero.CompiledModule, resolve experimental.ImportResolver) (api.Module, error) {
	ctx = experimental.WithImportResolver(ctx, resolve)
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	return wazero.NewRuntimeWithConfig(ctx, runtimeConfig()).InstantiateModule(ctx, code, config)
}

// generate instantiates a module of assemble.go, whose imports, if any, come from source.
func (r *Realm) generate(ctx context.Context, binary []byte, source api.Module) (api.Module, error) {
	m, err := compile(binary, true)
	if r.checkMemory(err); err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(m)
	return instantiate(ctx, m.code, func(string) api.Module { return source })
}
