{{- $job := include "nullgate.job" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "nullgate.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "nullgate.selector" . | nindent 6 }}
      app.kubernetes.io/component: ops
  endpoints:
    - port: ops
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace $job }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "nullgate.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | replace `job="nullgate"` $ours | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "nullgate.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.dashboard.labels) | nindent 2 }}
data:
  nullgate.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
