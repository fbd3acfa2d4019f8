package tools

// Skill is a set of instructions that a Server offers, with the files that go with them.
type Skill struct {
	// ID is what the server's tool read_skill takes.
	ID, Description string
	// Commands are the words that start it after a slash, in lower case. There are none if people are not to start it.
	Commands []string
	// Dir is its folder, or "" for one that is built in.
	Dir string
	// Instructions returns its text, given what was typed after the command.
	Instructions func(arguments string) (Instructions, error)
}

// Instructions are a skill's, which stay in a conversation when that is shortened.
type Instructions struct {
	Skill string `json:"skill"`
	Text  string `json:"text"`
}
