//go:build deploy

package deploy

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"nullgate/test/rig"
)

type runningPod struct {
	pod
	*rig.Process
	root string
}

// runPod stands in for the kubelet. It starts the image with the pod's arguments,
// environment, user and files, and waits until every probe passes.
func (c *cluster) runPod(spec pod) runningPod {
	t := c.t
	t.Helper()
	p, container := runningPod{pod: spec, root: builtImage(t).unpack(t)}, spec.Spec.Containers[0]
	c.mount(spec, p.root)
	run(t, "chmod", "-R", "a-w", p.root)
	p.Process = start(t, p.command(t))
	for _, probe := range []probe{container.Startup, container.Liveness, container.Readiness} {
		await(t, p.Process, p.probe(probe, http.StatusOK))
	}
	return p
}

// command is the container's, with the words before its arguments.
func (p runningPod) command(t *testing.T, words ...string) *exec.Cmd {
	container, user := p.Spec.Containers[0], p.Spec.Security
	cmd := builtImage(t).command(p.root, append(words, container.Args...)...)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: user.User, Gid: user.Group, Groups: []uint32{user.FSGroup}}
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	return cmd
}

func (p runningPod) addr(portName string) string {
	for _, port := range p.Spec.Containers[0].Ports {
		if port.Name == portName {
			return fmt.Sprint("127.0.0.1:", port.Number)
		}
	}
	panic("the pod has no port " + portName)
}

func (p runningPod) probe(probe probe, status int) func() error {
	return caller{base: strings.ToLower(probe.Get.Scheme) + "://" + p.addr(probe.Get.Port)}.answers(probe.Get.Path, status)
}

// drains stops the pod while a stream is open.
func (p runningPod) drains(t *testing.T, stream *http.Response) {
	check(p.Signal(syscall.SIGTERM))
	events, _ := io.ReadAll(stream.Body) // a failure cuts the connection
	if !strings.Contains(string(events), `"code":"draining"`) {
		t.Errorf("the stream was not told to go elsewhere:\n%s", events)
	}
	if state := p.Wait(); !state.Success() {
		t.Errorf("after SIGTERM: %v\n%s", state, p.Output())
	}
}
