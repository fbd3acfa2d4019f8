//go:build !linux

package main

func unmapIdleCode() {}
