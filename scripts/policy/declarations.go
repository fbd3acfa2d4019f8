package policy

import _ "embed"

// Declarations is the policy's API for editors and models, as a .d.ts file.
//
//go:embed autopilot-api.d.ts
var Declarations string

// DeclarationsName is that file's name. It cannot be autopilot.d.ts, which TypeScript would take for the policy's own.
const DeclarationsName = "autopilot-api.d.ts"
