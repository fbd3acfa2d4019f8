package git

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// In these lists, an option that ends in = needs a value, and one that ends in ? may have one attached.
// Whatever is not listed is refused, abbreviations too. None of them writes, names a file or starts a program.
const (
	patchOptions = `-p -u --patch -U? --unified= -W --function-context --word-diff? -c --cc -S= -G= --pickaxe-regex --check `
	// summaryOptions choose a form other than the patch.
	summaryOptions = `--stat? --numstat --shortstat --dirstat? --summary --compact-summary --raw --name-only --name-status `
	diffOptions    = patchOptions + summaryOptions + `-s --no-patch --diff-filter= -w --ignore-all-space -b --ignore-space-change --ignore-blank-lines
		--ignore-space-at-eol --ignore-cr-at-eol -M? --find-renames? -C? --find-copies? --no-renames --minimal --patience
		--histogram --diff-algorithm= -R -z --no-prefix --full-index --abbrev? --no-color --no-ext-diff --no-textconv `
	walkOptions = `-n= --max-count= --skip= --since= --after= --until= --before= --author= --committer= --grep= --all-match
		--invert-grep -i --regexp-ignore-case -E --extended-regexp -F --fixed-strings --all --branches? --tags? --remotes? --not
		--merges --no-merges --first-parent --reverse --date-order --topo-order --author-date-order --left-right --cherry-pick
		--cherry --ancestry-path --full-history --simplify-by-decoration --boundary --no-walk --parents --graph --oneline
		--pretty? --format= --date= --relative-date --abbrev-commit --no-abbrev-commit `
	logOptions = walkOptions + diffOptions + `--decorate? --no-decorate --source --follow -L= -m --no-notes `
	refOptions = `--format= --sort= --contains= --no-contains= --merged= --no-merged= --points-at= --ignore-case `
)

// readCommands returns the options of each command that only reads.
func readCommands() map[string]string {
	return map[string]string{
		"log": logOptions, "show": logOptions, "reflog show": logOptions, "stash list": logOptions,
		"stash show": diffOptions, "diff": diffOptions + `--cached --staged --merge-base --exit-code --quiet`,
		"rev-list": walkOptions + `--count`, "shortlog": `-s --summary -n --numbered -e --email -c --committer --all
			--no-merges --since= --after= --until= --before= --author= --max-count=`,
		"status": `-s --short -b --branch --porcelain? --long -u? --untracked-files? --ignored? --show-stash -z --no-renames`,
		"blame":  `-L= -w -s -e -l -t -f -n -M? -C? -p --porcelain --line-porcelain --date= --since= --root --show-email --abbrev?`,
		"grep": `-e= -i --ignore-case -n --line-number -l --files-with-matches -L --files-without-match -c --count -w --word-regexp
			-v --invert-match -E --extended-regexp -F --fixed-strings -P --perl-regexp -I -h -H -r -o --only-matching -A= -B= -C=
			--context= -p --show-function -W --function-context --cached --name-only --full-name --heading --break --and --or --not
			--all-match --max-depth= -m= --max-count= --no-color`,
		"branch":       refOptions + `-l --list -a --all -r --remotes -v --verbose --no-color --show-current`,
		"tag":          refOptions + `-l --list -n?`,
		"for-each-ref": refOptions + `--count=`,
		"show-ref":     `--head --heads --tags -d --dereference -s --hash? --verify --abbrev?`,
		"ls-files": `-c --cached -d --deleted -m --modified -o --others -i --ignored -s --stage -u --unmerged -z -t --directory
			--exclude-standard --full-name --error-unmatch --eol`,
		"ls-tree":  `-r -d -t -l --long -z --name-only --full-name --full-tree --abbrev?`,
		"cat-file": `-p -t -s -e`,
		"rev-parse": `--verify -q --quiet --short? --abbrev-ref? --symbolic-full-name --show-toplevel --git-dir --is-inside-work-tree
			--is-shallow-repository --all --branches? --tags? --remotes?`,
		"describe":   `--tags --all --always --long --contains --exact-match --first-parent --abbrev? --match= --exclude=`,
		"merge-base": `-a --all --is-ancestor --fork-point --octopus --independent`,
		"name-rev":   `--name-only --tags --always`, "cherry": `-v`, "count-objects": `-v -H`,
		"check-ignore": `-v --verbose -n --non-matching`,
		"remote":       `-v --verbose`, "remote get-url": `--push --all`, "worktree list": `--porcelain -v`,
	}
}

// command is a vetted command line. Every value is attached to its option, and no operand begins with a dash,
// so git cannot read it in another way than this parser did.
type command struct {
	name     string
	args     []string // all that follows the name, in order
	options  []string // their names
	operands []string
}

func (c *command) has(options string) bool {
	return slices.ContainsFunc(strings.Fields(options), func(option string) bool {
		return slices.Contains(c.options, strings.TrimRight(option, "=?"))
	})
}

func (c *command) is(names ...string) bool { return slices.Contains(names, c.name) }

func parseRead(words []string) (*command, error) {
	commands := readCommands()
	if len(words) > 0 && words[0] == "--no-pager" {
		words = words[1:]
	}
	c := &command{}
	switch {
	case len(words) > 1 && commands[words[0]+" "+words[1]] != "":
		c.name, words = words[0]+" "+words[1], words[2:]
	case len(words) > 0 && words[0] == "reflog" && (len(words) == 1 || !slices.Contains([]string{"expire", "delete", "drop", "write"}, words[1])):
		c.name, words = "reflog show", words[1:]
	case len(words) > 0 && commands[words[0]] != "":
		c.name, words = words[0], words[1:]
	default:
		return nil, fmt.Errorf("args must begin with a command that only reads: %s", strings.Join(slices.Sorted(maps.Keys(commands)), ", "))
	}
	if err := c.parse(words, strings.Fields(commands[c.name])); err != nil {
		return nil, err
	}
	if len(c.operands) > 0 && (c.is("remote") || c.is("branch", "tag") && !c.has("-l --list")) {
		return nil, fmt.Errorf("git %s %s may write; read only lists (for a pattern, add --list)", c.name, c.operands[0])
	}
	if c.is("grep") && len(c.operands) == 0 && !c.has("-e") { // git would take what conceal appends for the pattern
		return nil, errors.New("git grep needs a pattern")
	}
	return c, nil
}

func (c *command) parse(words, admitted []string) (err error) {
	for len(words) > 0 && err == nil {
		word := words[0]
		words = words[1:]
		switch {
		case word == "--" && !slices.Contains(c.args, "--"):
			c.args = append(c.args, word)
		case !strings.HasPrefix(word, "-"):
			c.args, c.operands = append(c.args, word), append(c.operands, word)
		case word == "-" || slices.Contains(c.args, "--"):
			err = fmt.Errorf("%s reads as an option: write a path as ./%[1]s, and a pattern after -e", word)
		case strings.Trim(word[1:], "0123456789") == "" && slices.Contains(admitted, "--max-count="):
			c.args = append(c.args, word)
		default:
			words, err = c.option(word, words, admitted)
		}
	}
	return err
}

// option takes one option and returns the words that are left, with the rest of a cluster such as -sb among them.
func (c *command) option(word string, rest, admitted []string) ([]string, error) {
	name, value, attached, joint := word[:2], word[2:], len(word) > 2, ""
	if name == "--" {
		name, value, attached = strings.Cut(word, "=")
		joint = "="
	}
	switch {
	case slices.Contains(admitted, name+"="):
		if !attached && len(rest) > 0 {
			value, rest, attached = rest[0], rest[1:], true
		}
		if !attached || joint+value == "" {
			return nil, fmt.Errorf("%s needs a value", name)
		}
		word = name + joint + value
	case slices.Contains(admitted, name+"?"):
	case !slices.Contains(admitted, name) || strings.ContainsAny(name, "=?") || attached && (joint != "" || value[0] == '-'):
		return nil, fmt.Errorf("read does not admit %s; git %s takes: %s", word, c.name, strings.ReplaceAll(strings.Join(admitted, " "), "?", ""))
	case attached:
		word, rest = name, append([]string{"-" + value}, rest...)
	}
	c.args, c.options = append(c.args, word), append(c.options, name)
	return rest, nil
}
