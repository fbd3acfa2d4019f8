//go:build wasip1

// Command program is a WASI program that does what its first argument says.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

func main() {
	if err := run(append(os.Args[1:], "", "", "")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

func run(args []string) error {
	stdin, _ := io.ReadAll(os.Stdin)
	switch args[0] {
	case "echo":
		fmt.Printf("%s|%s", args[1], stdin)
	case "env":
		fmt.Print(os.Environ())
	case "year":
		fmt.Print(time.Now().Year())
	case "panic":
		panic(args[1])
	case "flood":
		for line := bytes.Repeat([]byte("x"), 1<<16); ; {
			_, _ = os.Stdout.Write(line)
		}
	case "hog":
		for kept := [][]byte{}; ; {
			kept = append(kept, make([]byte, 1<<20+len(kept)))
		}
	default:
		return useFile(args, stdin)
	}
	return nil
}

func useFile(args []string, stdin []byte) error {
	switch path := args[1]; args[0] {
	case "read":
		data, err := os.ReadFile(path)
		fmt.Printf("%s", data)
		return err
	case "list":
		entries, err := os.ReadDir(path)
		fmt.Print(entries)
		return err
	case "write":
		return os.WriteFile(path, stdin, 0o600)
	case "append":
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err == nil {
			_, err = file.Write(stdin) // and left open
		}
		return err
	case "patch":
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err == nil {
			_, err = file.WriteAt(stdin, 2)
		}
		return errors.Join(err, os.Rename(path, args[2]), file.Close())
	case "write-and-hang":
		file, _ := os.Create(path)
		_, _ = file.Write(stdin)
		time.Sleep(time.Hour)
	case "mkdir":
		return os.MkdirAll(path, 0o700)
	case "move":
		return os.Rename(path, args[2])
	case "remove":
		return os.RemoveAll(path)
	default:
		return errors.New("no such command")
	}
	return nil
}
