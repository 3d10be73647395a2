{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "nullgate.metadata" (dict "root" .) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "nullgate.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  # Not memory: the collector lets the heap grow towards the limit whatever the load.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.targetCPUPercent }}}
  # Each pod that goes sends its streams to the others, and rebalances their groups.
  behavior:
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
{{- end }}
