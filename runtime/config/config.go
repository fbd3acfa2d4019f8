// Package config reads mcp-agent.toml and finds the files of the agent folder.
//
// A field's toml tag is its key. The tag's options are "verbatim" (variables are not expanded in it), "globs", "min=N", and
// "positive" for a duration that cannot be zero.
package config

import "time"

// Config is a loaded config, with every default applied.
type Config struct {
	File     string // absolute; "" with no config
	Dir      string // the agent folder, absolute
	StateDir string // absolute; see EnsureStateDir

	Agent     Agent
	LLM       Model
	Models    map[string]Model // by alias, with inheritance applied
	Prompt    Prompt
	Terminals []Terminal
	Servers   []Server // disabled ones too
	Approval  Approval
	Plugins   map[string]Plugin // see Plugin for one that has no section
	Policy    Policy
	Webhooks  map[string]Webhook
	// Transcription is nil without that section.
	Transcription *Model

	channels       channelTypes
	stateDirChosen bool
	loaded         Stamp
	hasText        bool
	unset          []unsetVariable
	envFile        envFile
	variables      []string
}

// Agent is the [agent] section.
type Agent struct {
	Name        string `toml:"name"`
	Description string `toml:"description,verbatim"`
	Timezone    string `toml:"timezone"`
	Notify      string `toml:"notify"`
	Language    string `toml:"language"`
	Location    *time.Location
}

// Midnight is when today began in the agent's time zone.
func (a Agent) Midnight() time.Time {
	year, month, day := time.Now().In(a.Location).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, a.Location)
}

// Model is the [llm] section or one of [models].
type Model struct {
	BaseURL              string            `toml:"base_url"`
	APIKey               string            `toml:"api_key"` // "" for none
	Model                string            `toml:"model"`
	API                  string            `toml:"api"`              // "" goes by the address
	ReasoningEffort      string            `toml:"reasoning_effort"` // "" is not sent
	Price                Price             `toml:"price"`
	Vision               bool              `toml:"vision"`
	Stream               bool              `toml:"stream"`
	Temperature          *float64          `toml:"temperature"` // nil is not sent
	AutoCompactThreshold int               `toml:"auto_compact_threshold,min=1"`
	MaxIterations        int               `toml:"max_iterations,min=1"`
	MaxParallel          int               `toml:"max_parallel,min=1"`
	RetryCount           int               `toml:"retry_count,min=-1"` // -1 is for ever
	Timeout              time.Duration     `toml:"timeout,positive"`
	MaxTokens            int               `toml:"max_tokens,min=0"` // 0 is not sent
	Headers              map[string]string `toml:"headers"`
	ExtraBody            map[string]any    `toml:"extra_body"`
	Fallback             []string          `toml:"fallback"`
}

// The values of Model.API.
const (
	APIChat      = "chat"
	APIResponses = "responses"
	APIAnthropic = "anthropic"
)

// Price is what the owner says that a model costs, in dollars a million tokens. Input and Output are both set, or
// neither. Where one of the others is nil, such tokens cost as much as Input.
type Price struct {
	Input       *float64 `toml:"input"`
	Output      *float64 `toml:"output"`
	CachedInput *float64 `toml:"cached_input"`
	CacheWrite  *float64 `toml:"cache_write"`
}

// Prompt is the [prompt] section. SystemPrompt resolves it.
type Prompt struct {
	System string `toml:"system,verbatim"`
	File   string `toml:"file"` // absolute, or ""
}

// Approval is the [approval] section.
type Approval struct {
	Mode  string         `toml:"mode"` // one of ApprovalModes
	Allow []string       `toml:"allow,globs"`
	Ask   []string       `toml:"ask,globs"`
	Deny  []string       `toml:"deny,globs"`
	Wait  *time.Duration `toml:"wait"` // nil when not given: the default depends on the terminal
	// Readable are globs of files that do not count as secrets.
	Readable []string `toml:"readable,globs"`
}

// ApprovalModes are the values of [approval] mode, strictest first.
var ApprovalModes = []string{"ask-all", "default", "accept-edits", "full-access"}

// Plugin is one [plugins.NAME] section.
type Plugin struct {
	Hosts      []string       `toml:"hosts"`
	Read       []string       `toml:"read"`  // absolute
	Write      []string       `toml:"write"` // absolute
	Tools      []string       `toml:"tools,globs"`
	Events     []string       `toml:"events,globs"`
	Send       bool           `toml:"send"`
	Model      bool           `toml:"model"`
	Config     map[string]any `toml:"config"`
	Timeout    time.Duration  `toml:"timeout,positive"`
	Memory     int            `toml:"memory,min=1"` // MiB
	Persistent bool           `toml:"persistent"`
	SHA256     string         `toml:"sha256"` // lower-case hex, or ""
	Enabled    bool           `toml:"enabled"`

	// Source is where `plugin update` gets it: an address, or an absolute path. The rest say who must have signed it.
	Source    string `toml:"source"`
	PublicKey string `toml:"public_key"`
	Signer    string `toml:"signer"`
	Issuer    string `toml:"issuer"`

	variableSecrets secrets
}

// Policy is the [policy] section.
type Policy struct {
	File        string            `toml:"file"` // absolute, or ""; see PolicyFile
	Env         map[string]string `toml:"env"`
	Timeout     time.Duration     `toml:"timeout,positive"`
	DailyTokens int               `toml:"daily_tokens,min=0"`
	DailyCost   *float64          `toml:"daily_cost,min=0"` // in dollars; nil is no limit
	HourlySends int               `toml:"hourly_sends,min=0"`
	Keep        time.Duration     `toml:"keep,positive"`
}

// Plugin returns the named plugin's section, or the defaults if it has none.
func (c *Config) Plugin(name string) Plugin {
	if plugin, ok := c.Plugins[name]; ok {
		return plugin
	}
	return DefaultPlugin()
}

// WithoutGrants returns the settings with only the config table and the limits.
func (p Plugin) WithoutGrants() Plugin {
	return Plugin{Config: p.Config, Timeout: p.Timeout, Memory: p.Memory, variableSecrets: p.variableSecrets}
}

// DefaultPlugin returns the settings of a plugin with no grants.
func DefaultPlugin() Plugin {
	return Plugin{Timeout: 30 * time.Second, Memory: 256, Enabled: true}
}

// DefaultModel returns the settings of an empty [llm] section.
func DefaultModel() Model {
	return Model{
		BaseURL:              "http://127.0.0.1:11434/v1",
		Model:                "qwen3.5",
		AutoCompactThreshold: 102400,
		MaxIterations:        10,
		MaxParallel:          4,
		Timeout:              300 * time.Second,
	}
}

func defaults(channels channelTypes) *Config {
	return &Config{
		channels:  channels,
		Agent:     Agent{Location: time.Local},
		LLM:       DefaultModel(),
		Terminals: []Terminal{{Type: "console"}},
		Servers:   DefaultServers(),
		Approval:  Approval{Mode: "default"},
		Policy:    Policy{Timeout: 10 * time.Minute, DailyTokens: 1_000_000, HourlySends: 60, Keep: 30 * day},
	}
}
