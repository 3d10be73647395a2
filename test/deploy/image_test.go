//go:build deploy

package deploy

import (
	"crypto/x509"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"nullgate/test/rig"
)

const (
	imageVersion = "1.2.3-test"
	caBundle     = "/etc/ssl/certs/ca-certificates.crt"
)

// image is what the Dockerfile builds.
type image struct {
	files      string   // a folder
	User       string   `yaml:"User"`
	Env        []string `yaml:"Env"`
	Entrypoint []string `yaml:"Entrypoint"`
}

func builtImage(t *testing.T) *image {
	t.Helper()
	built, err := buildImage()
	if err != nil {
		t.Fatal(err)
	}
	return built
}

// buildImage pulls nothing. The builder's base is a shell and the CA certificates
// of this machine, with its Go toolchain and caches mounted.
var buildImage = sync.OnceValues(func() (*image, error) {
	var err error
	step := func(cmd *exec.Cmd) (out string) {
		if cmd.Dir = rig.Root(); err == nil {
			out, err = output(cmd)
		}
		return strings.TrimSpace(out)
	}
	goEnv := func(name string) string { return step(exec.Command("go", "env", name)) }
	step(exec.Command("go", "mod", "download")) // the builder runs with GOPROXY=off
	step(buildah("build", "-t", "base", baseContext()))
	step(buildah("build", "-t", "nullgate", "--pull-never", "--build-arg", "GO_IMAGE=localhost/base", "--build-arg", "VERSION="+imageVersion,
		"--build-arg", "PGO=off", // or it would compile the standard library again
		"-v", goEnv("GOROOT")+":/go:ro", "-v", goEnv("GOMODCACHE")+":/modules", "-v", goEnv("GOCACHE")+":/cache", "."))
	files := step(buildah("mount", step(buildah("from", "--pull-never", "localhost/nullgate"))))
	described := step(buildah("inspect", "--type", "image", "localhost/nullgate"))
	if err != nil {
		return nil, err
	}
	var description struct {
		OCI struct{ Config image } `yaml:"OCIv1"`
	}
	description.OCI.Config.files = files
	return &description.OCI.Config, yaml.Unmarshal([]byte(described), &description)
})

func buildah(args ...string) *exec.Cmd {
	cmd := exec.Command("buildah", append([]string{"--storage-driver=vfs", "--root", scratch + "/images", "--runroot", scratch + "/run"}, args...)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot")
	return cmd
}

func baseContext() string {
	dir := filepath.Join(scratch, "base")
	libraries := regexp.MustCompile(`/[^\s:]+`).FindAllString(must(output(exec.Command("ldd", "/bin/sh", "/bin/mkdir"))), -1)
	for _, path := range append(libraries, caBundle) { // ldd names the programs too
		check(os.Chmod(write(dir+"/files"+path, must(os.ReadFile(path))), 0o755))
	}
	check(os.Mkdir(dir+"/files/tmp", 0o755))
	write(dir+"/Dockerfile", []byte("FROM scratch\nCOPY files /\nENV PATH=/go/bin:/bin GOMODCACHE=/modules GOCACHE=/cache GOPROXY=off\n"))
	return dir
}

// unpack returns a copy of the image's files, for one container.
func (i *image) unpack(t *testing.T) (root string) {
	root = filepath.Join(t.TempDir(), "root")
	run(t, "cp", "-a", i.files, root)
	return root
}

// command runs the entry point as a container would: confined to root, as the
// image's user and with its environment. Only the network is shared.
func (i *image) command(root string, args ...string) *exec.Cmd {
	uid, gid, _ := strings.Cut(i.User, ":")
	user := &syscall.Credential{Uid: uint32(must(strconv.Atoi(uid))), Gid: uint32(must(strconv.Atoi(gid)))}
	return &exec.Cmd{
		Path: i.Entrypoint[0], Args: slices.Concat(i.Entrypoint, args), Env: slices.Clone(i.Env), Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Chroot: root, Credential: user},
	}
}

// serve starts the image's binary outside a container, where it has /proc to report on.
func (i *image) serve(t *testing.T, args ...string) (*rig.Process, caller) {
	t.Helper()
	addr := rig.FreeAddr()
	gateway, err := rig.StartGateway(i.files+i.Entrypoint[0], t.TempDir(), addr, args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { gateway.Stop() })
	return gateway, caller{base: "http://" + addr}
}

func TestImageIsSmallAndHasCACertificates(t *testing.T) {
	t.Parallel()
	image := builtImage(t)
	var size int64
	check(filepath.Walk(image.files, func(_ string, info fs.FileInfo, err error) error {
		size += must(info, err).Size()
		return nil
	}))
	t.Logf("the image holds %.1f MB", float64(size)/1e6)
	if size >= 50e6 {
		t.Error("want under 50 MB")
	}
	if bundle, err := os.ReadFile(image.files + caBundle); !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		t.Errorf("no CA certificates: %v", err)
	}
}

func TestImageDoesTheMainJob(t *testing.T) {
	t.Parallel()
	image := builtImage(t)
	root, addr := image.unpack(t), rig.FreeAddr()
	if out, err := output(image.command(root, "version")); out != "nullgate "+imageVersion+"\n" {
		t.Errorf("version: got %q, %v", out, err)
	}
	if _, err := output(image.command(root, "check")); err == nil || !strings.Contains(err.Error(), "--no-auth") || !strings.Contains(err.Error(), "--embedded") {
		t.Errorf("with no settings: got %v, want a refusal that names --no-auth and --embedded", err)
	}

	cmd := image.command(root, "--embedded", "--no-auth", "--listen", addr, "--embedded-port", "0")
	if cmd.SysProcAttr.Credential.Uid == 0 {
		t.Fatal("the image runs as root")
	}
	gateway, api := start(t, cmd), caller{base: "http://" + addr}
	await(t, gateway, api.answers("/readyz", http.StatusOK))
	api.deletesAKey(t, "users")
	check(gateway.Signal(syscall.SIGTERM))
	if state := gateway.Wait(); !state.Success() {
		t.Errorf("after SIGTERM: %v\n%s", state, gateway.Output())
	}
	if len(must(os.ReadDir(root+"/data"))) == 0 {
		t.Error("the embedded broker kept nothing in /data")
	}
}
