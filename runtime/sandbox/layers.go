package sandbox

import (
	"context"
	"encoding/json"
)

// layersKind is the kind of worker that reports its own confinement. Main serves it by itself.
const layersKind = "layers"

// Layer is one of the means that confine a worker. Where one is missing the others still hold.
type Layer struct {
	Name string
	On   bool
	// Remedy says why the layer is off, and how to mend that.
	Remedy string
}

// Layers starts a worker, and reports what confines it.
func Layers(ctx context.Context) ([]Layer, error) {
	w, err := Start(layersKind, Limits{})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	report, err := w.Run(ctx, "", nil, nil)
	if err != nil {
		return nil, err
	}
	var layers []Layer
	err = json.Unmarshal(report, &layers)
	return append([]Layer{{Name: "separate process", On: true}}, layers...), err
}
