apiVersion: v1
kind: Service
metadata:
  {{- include "nullgate.metadata" (dict "root" .) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "nullgate.selector" . | nindent 4 }}
  ports:
    - name: {{ include "nullgate.scheme" . }}
      appProtocol: {{ include "nullgate.scheme" . }}
      port: {{ include "nullgate.servicePort" . }}
      targetPort: api
---
# The ops port has no auth, so it stays off the Service that may become a load balancer.
apiVersion: v1
kind: Service
metadata: {{- include "nullgate.metadata" (dict "root" . "suffix" "-ops" "labels" (dict "app.kubernetes.io/component" "ops")) | nindent 2 }}
spec:
  clusterIP: None
  # A pod that cannot reach Kafka is unready, and is the one to scrape.
  publishNotReadyAddresses: true
  selector: {{- include "nullgate.selector" . | nindent 4 }}
  ports:
    - {name: ops, appProtocol: http, port: {{ .Values.ports.ops }}, targetPort: ops}
