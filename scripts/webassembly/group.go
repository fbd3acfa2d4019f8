package webassembly

import (
	"context"
	"maps"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"
)

// owner is an instance of a script's module, or the generated one behind a Memory, Table or Global.
type owner struct {
	realm *Realm
	group *group
	// shared is what the Host's Shared said when it was made.
	shared bool
	types  []signature
	// instances are wazero's, the generated ones too. Native code points into them where the collector does not look.
	instances []api.Module
}

// group is the owners that may hold each other's references, and so are collected together.
// It has what their references stand for, since wazero knows those only as numbers.
type group struct {
	owners    []*owner
	functions map[uint64]*function
	values    map[uint64]goja.Value
	ids       map[*goja.Object]uint64 // of the values that are objects
}

// extern is an export of an instance.
type extern struct {
	*owner
	instance api.Module
	name     string
}

func (r *Realm) newOwner(types []signature) *owner {
	o := &owner{realm: r, shared: r.host.Shared(), types: types}
	o.group = &group{[]*owner{o}, map[uint64]*function{}, map[uint64]goja.Value{}, map[*goja.Object]uint64{}}
	return o
}

// use must come before anything that reads or changes the owner's state.
func (o *owner) use() {
	if o.shared {
		o.realm.host.UsingShared()
	}
}

// generate gives the owner an instance of a generated module.
func (o *owner) generate(ctx context.Context, binary []byte, source api.Module) extern {
	instance := must(o.realm.generate(ctx, binary, source))
	o.instances = append(o.instances, instance)
	return extern{o, instance, item}
}

// join puts two owners in one group.
func (o *owner) join(other *owner) {
	other.use()
	large, small := o.group, other.group
	if large == small {
		return
	}
	if len(large.owners)+len(large.values) < len(small.owners)+len(small.values) {
		large, small = small, large
	}
	for _, moved := range small.owners {
		moved.group = large
	}
	large.owners = append(large.owners, small.owners...)
	maps.Copy(large.functions, small.functions)
	maps.Copy(large.values, small.values)
	maps.Copy(large.ids, small.ids)
}
