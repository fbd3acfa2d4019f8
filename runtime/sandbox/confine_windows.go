package sandbox

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// startingSize allows for what the Go runtime commits before any guest runs.
const startingSize = 64 << 20

// selfCommand gives the worker a process group of its own, which keeps the console's Ctrl-C from it.
func selfCommand() (*exec.Cmd, error) {
	path, err := os.Executable()
	return &exec.Cmd{Path: path, SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}}, err
}

// restrain puts the worker, which has no job yet, into a job object. That caps its memory, lets it start no process,
// and ends it with its parent.
func (p *process) restrain() (release func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	release = func() { _ = windows.CloseHandle(job) }
	info := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{ProcessMemoryLimit: uintptr(p.memory + startingSize)}
	info.BasicLimitInformation.ActiveProcessLimit = 1
	info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_PROCESS_MEMORY |
		windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS | windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	if err == nil {
		err = assign(job, p.cmd.Process.Pid)
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func assign(job windows.Handle, pid int) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	return windows.AssignProcessToJobObject(job, handle)
}

// confine only reports: a worker that its parent could not put into a job object never gets a job.
func confine(Limits) ([]Layer, error) { return []Layer{{Name: "job object", On: true}}, nil }
