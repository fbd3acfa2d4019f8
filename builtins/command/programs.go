package command

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// find returns the path of the program, if the lists let it exist.
func (s *server) find(args runArgs, dir string) (string, error) {
	path, err := lookUp(args.Command, dir)
	switch {
	case s.denies(args.Command, path):
		return "", fmt.Errorf("%s is refused: the command server's --deny lists it", args.Command)
	case err != nil && strings.ContainsAny(args.Command, " |&;$<>`"):
		return "", fmt.Errorf("there is no program %q; there is no shell, so give only the program as command and the rest as args", args.Command)
	case len(s.allow) > 0 && !s.allows(path):
		return "", fmt.Errorf("%s is not available: the command server's --allow lists %s", args.Command, strings.Join(s.allow, ", "))
	case err != nil:
		return "", err
	}
	if isLauncher(path) {
		if err := s.checkLaunched(args, dir); err != nil {
			return "", err
		}
	}
	// Windows hands a batch file's arguments to cmd.exe, which would run what these characters introduce.
	extension := strings.ToLower(filepath.Ext(path))
	if runtime.GOOS == "windows" && (extension == ".bat" || extension == ".cmd") && strings.ContainsAny(strings.Join(args.Args, ""), "&|<>^%!\"\r\n") {
		return "", fmt.Errorf(`%s is a batch file, whose arguments cannot hold & | < > ^ %% ! " or a line break`, args.Command)
	}
	return path, nil
}

func lookUp(name, dir string) (string, error) {
	if name = strings.TrimSpace(name); filepath.Base(name) != name && name != "" {
		name = inDir(dir, name)
	}
	return exec.LookPath(name)
}

// programName is the same for rm, /bin/RM and C:\bin\rm.exe.
func programName(path string) string {
	name := strings.ToLower(strings.TrimSpace(path[strings.LastIndexAny(path, `/\`)+1:]))
	for _, extension := range []string{".exe", ".com", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// allows wants both the name and the file: ./ls is not ls, and a link named rm to a multi-call ls is not either.
func (s *server) allows(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(s.allow, func(entry string) bool {
		listed, _ := lookUp(entry, s.workdir)
		listedInfo, err := os.Stat(listed)
		return err == nil && programName(listed) == programName(path) && os.SameFile(info, listedInfo)
	})
}

// denies goes by either the name or the content, so that a link or a copy is caught too.
func (s *server) denies(name, path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	// These are many programs in one file, told apart by the name that they are run under.
	multiCall := slices.Contains([]string{"busybox", "toybox", "coreutils", "rustup", "snap", "mise"}, programName(target))
	return slices.ContainsFunc(s.deny, func(entry string) bool {
		if denied := programName(entry); denied == programName(name) || path != "" && denied == programName(target) {
			return true
		}
		listed, err := lookUp(entry, s.workdir)
		return err == nil && !multiCall && sameContent(path, listed)
	})
}

func sameContent(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil || infoA.Size() != infoB.Size() {
		return false
	}
	if os.SameFile(infoA, infoB) {
		return true
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

// isLauncher reports a shell, or a program whose job is to run another.
func isLauncher(path string) bool {
	return slices.Contains(strings.Fields(`sh bash dash zsh ksh fish csh tcsh ash cmd powershell pwsh wsl busybox toybox coreutils
		env sudo doas su nice ionice nohup setsid stdbuf timeout time watch xargs find flock chroot taskset command`), programName(path))
}

// checkLaunched applies the lists to what a launcher is told to run. A shell has endless ways to spell a program, so
// this catches plain uses only; --allow without a launcher is the boundary.
func (s *server) checkLaunched(args runArgs, dir string) error {
	if len(s.deny) == 0 {
		return nil
	}
	text := strings.NewReplacer(`"`, "", "'", "").Replace(strings.Join(args.Args, " ") + " " + args.Stdin)
	seen := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>{}`$=", r) }) {
		if seen[word] {
			continue
		}
		seen[word] = true
		if path, _ := lookUp(word, dir); s.denies(word, path) {
			return fmt.Errorf("%s is refused: it is given %s, which the command server's --deny lists", args.Command, word)
		}
	}
	return nil
}
