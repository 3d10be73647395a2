package reload

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nullgate/test/pki"
)

// setting is a watched file whose contents are good unless they are "bad".
type setting struct {
	t       *testing.T
	mu      sync.Mutex
	value   string
	reports []bool
	log     bytes.Buffer
}

func watch(t *testing.T, path string, others ...string) *setting {
	s := &setting{t: t}
	w := New(slog.New(slog.NewTextHandler(&s.log, nil)), func(_ string, ok bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reports = append(s.reports, ok)
	})
	err := w.Watch("config", func() error {
		text, err := os.ReadFile(path)
		if err != nil || string(text) == "bad" {
			return errors.New("no good")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.value = string(text)
		return nil
	}, append(others, path)...)
	if err != nil {
		t.Fatal(err)
	}
	go w.Run(t.Context())
	return s
}

func (s *setting) becomes(value string, reports ...bool) {
	s.t.Helper()
	time.Sleep(5 * pollEvery)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value != value || !slices.Equal(s.reports, reports) {
		s.t.Fatalf("got %q with reports %v, want %q with %v", s.value, s.reports, value, reports)
	}
}

func TestLoadsOnceForEachChangeAndKeepsTheLastGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, other := pki.File(t, "one"), pki.File(t, "")
		s := watch(t, path, other, "")
		pki.Write(t, path, "one")
		s.becomes("one", true)
		pki.Write(t, path, "two")
		s.becomes("two", true, true)
		pki.Write(t, path, "bad")
		s.becomes("two", true, true, false)
		os.Remove(path)
		s.becomes("two", true, true, false, false)
		pki.Write(t, path, "two")
		s.becomes("two", true, true, false, false, true)
		pki.Write(t, other, "changed")
		s.becomes("two", true, true, false, false, true, true)
		if log := s.log.String(); !strings.Contains(log, "level=ERROR") || !strings.Contains(log, `source=config error="no good"`) {
			t.Errorf("logged %s", log)
		}
	})
}

func TestSeesKubernetesSwapItsSymlink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		in := func(name string) string { return filepath.Join(dir, name) }
		publish := func(value string) {
			if err := errors.Join(os.Mkdir(in(value), 0o700), os.WriteFile(in(value+"/config"), []byte(value), 0o600),
				os.Symlink(value, in("..data_tmp")), os.Rename(in("..data_tmp"), in("..data"))); err != nil {
				t.Fatal(err)
			}
		}
		publish("one")
		if err := os.Symlink("..data/config", in("config")); err != nil {
			t.Fatal(err)
		}
		s := watch(t, in("config"))
		publish("two")
		s.becomes("two", true, true)
	})
}

func TestHalfWrittenFileIsNotLoaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := pki.File(t, "one")
		s := watch(t, path)
		pki.Write(t, path, "tw")
		time.Sleep(pollEvery + settleTime/2)
		pki.Write(t, path, "two")
		s.becomes("two", true, true)
	})
}

func TestPipeIsLeftForLoadToRead(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	fmt.Fprint(w, "piped")
	w.Close()
	synctest.Test(t, func(t *testing.T) { watch(t, fmt.Sprint("/dev/fd/", r.Fd())).becomes("piped", true) })
}

func TestFirstFailureIsReturned(t *testing.T) {
	want := errors.New("no good")
	if got := New(nil, nil).Watch("config", func() error { return want }); !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	ca := pki.NewCA(t)
	utf16 := func(ascii string) string { return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }
	for name, save := range map[string]func(string) string{
		"clean":  func(text string) string { return text },
		"CRLF":   func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":    func(text string) string { return "\ufeff" + text + "\n" },
		"UTF-16": utf16,
	} {
		if got, err := ReadSecret(pki.File(t, save(" pass word \n"))); got != " pass word " {
			t.Errorf("%s: got secret %q, %v", name, got, err)
		}
		cert, key := pki.File(t, save(pki.Read(t, ca.CertFile))), pki.File(t, save(pki.Read(t, ca.KeyFile)))
		if pool, err := ReadCAs(cert); !pool.Equal(ca.ClientConfig().RootCAs) {
			t.Errorf("%s: got other CAs, %v", name, err)
		}
		if pair, err := ReadKeyPair(cert, key); !pair.Leaf.Equal(ca.Leaf) {
			t.Errorf("%s: got another certificate, %v", name, err)
		}
	}
}
