apiVersion: v2
name: nullgate
description: An HTTP gateway for Apache Kafka that gets nulls right
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
keywords: [kafka, http, gateway, tombstones]
