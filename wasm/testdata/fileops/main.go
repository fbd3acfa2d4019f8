// Command fileops does the file operation on each line of its input, and prints the outcome. Tests compare its
// native build with its WASI build.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
)

var flags = map[string]int{
	"read":   os.O_RDONLY,
	"update": os.O_RDWR | os.O_CREATE,
	"create": os.O_RDWR | os.O_CREATE | os.O_TRUNC,
	"append": os.O_RDWR | os.O_CREATE | os.O_APPEND,
	"new":    os.O_RDWR | os.O_CREATE | os.O_EXCL,
}

// handles are named by the input. Those that it never closes stay open until the exit.
var handles = map[string]*os.File{}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := append(strings.Fields(lines.Text()), "", "", "")
		result, err := do(words[0], words[1], words[2], words[3])
		switch { // Systems word their errors differently.
		case errors.Is(err, fs.ErrNotExist):
			result = "absent"
		case errors.Is(err, fs.ErrPermission):
			result = "refused"
		case err != nil:
			result = "failed"
		}
		fmt.Printf("%s: %q\n", lines.Text(), result)
	}
}

func do(op, a, b, c string) (result string, err error) {
	switch op {
	case "open":
		file, err := os.OpenFile(c, flags[b], 0o600)
		if err == nil {
			handles[a] = file
		}
		return "", err
	case "cat":
		data, err := os.ReadFile(a)
		return string(data), err
	case "stat":
		return describe(os.Stat(a))
	case "lstat":
		return describe(os.Lstat(a))
	case "readlink":
		return os.Readlink(a)
	case "ls":
		entries, err := os.ReadDir(a)
		return fmt.Sprint(entries), err
	case "mkdir":
		return "", os.Mkdir(a, 0o700)
	case "rename":
		return "", os.Rename(a, b)
	case "remove":
		return "", os.Remove(a)
	case "removeall":
		return "", os.RemoveAll(a)
	}
	return useHandle(op, handles[a], b)
}

func useHandle(op string, file *os.File, argument string) (result string, err error) {
	number, _ := strconv.ParseInt(argument, 10, 64)
	switch op {
	case "write":
		_, err = file.WriteString(argument)
	case "read":
		data, err := io.ReadAll(file)
		return string(data), err
	case "names":
		names, err := file.Readdirnames(-1)
		slices.Sort(names)
		return fmt.Sprint(names), err
	case "seek":
		if info, failure := file.Stat(); failure == nil && !info.IsDir() {
			_, err = file.Seek(number, io.SeekStart)
		}
	case "truncate":
		err = file.Truncate(number)
	case "fstat":
		return describe(file.Stat())
	case "close":
		err = file.Close()
	default:
		panic("no such operation: " + op)
	}
	return "", err
}

func describe(info fs.FileInfo, err error) (string, error) {
	switch {
	case err != nil:
		return "", err
	case info.Mode().IsRegular():
		return fmt.Sprint(info.Size(), " bytes"), nil
	}
	return info.Mode().Type().String(), nil
}
