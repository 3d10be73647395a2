# Kafka, the gateway, Prometheus and Grafana for a laptop. Nothing asks for
# credentials, so every port is published on loopback only.
name: nullgate

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:29092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With one broker, groups and atomic writes need these.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:29092"]
      interval: 10s
      timeout: 20s
      retries: 12

  gateway:
    build: ..
    command: ["--brokers=kafka:29092", "--ops-listen=:9090", --no-auth, --create-topics, --access-log]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      kafka: {condition: service_healthy}
    mem_limit: 512m
    stop_grace_period: 25s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./chart/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/nullgate/dashboard.json
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/nullgate.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/nullgate.yaml:ro
      - ./chart/monitoring/dashboard.json:/etc/nullgate/dashboard.json:ro

volumes:
  kafka:
