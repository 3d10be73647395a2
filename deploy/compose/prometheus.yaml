global:
  scrape_interval: 15s
  # A scrape asks a broker, and must outlast one that does not answer.
  scrape_timeout: 12s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: nullgate
    static_configs:
      - targets: ["gateway:9090"]
