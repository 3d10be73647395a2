//go:build deploy

package deploy

import (
	"os"
	"strings"
	"testing"
	"time"

	"nullgate/internal/config"
	"nullgate/test/pki"
)

// TestComposeFileIsSound starts no container.
func TestComposeFileIsSound(t *testing.T) {
	t.Parallel()
	services := decode[struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			GracePeriod time.Duration `yaml:"stop_grace_period"`
			Ports       []struct {
				HostIP string `yaml:"host_ip"`
			}
			Volumes []struct{ Type, Source string }
		}
	}](t, run(t, "docker-compose", "-f", repo("deploy/compose.yaml"), "config")).Services
	for name, service := range services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port beyond loopback", name)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); err != nil && volume.Type == "bind" {
				t.Errorf("%s: %v", name, err)
			}
		}
	}

	gateway := services["gateway"]
	settings, err := config.Parse(append([]string{"--listen=:8080"}, gateway.Command...))
	if err != nil {
		t.Fatal(err)
	}
	if advertised := services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"]; !strings.Contains(advertised, "://"+settings.Brokers[0]) {
		t.Errorf("the gateway looks for %s, and Kafka advertises %s", settings.Brokers[0], advertised)
	}
	fitsTheDrain(t, gateway.GracePeriod, settings)
	scrapes := repo("deploy/compose/prometheus.yaml")
	run(t, "promtool", "check", "config", "--syntax-only", scrapes)
	if !strings.Contains(pki.Read(t, scrapes), `"gateway`+settings.OpsListen+`"`) {
		t.Errorf("Prometheus does not scrape the gateway at %s", settings.OpsListen)
	}
}
