{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "nullgate.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "nullgate.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- range $port, $peers := dict "api" $policy.apiFrom "ops" $policy.opsFrom }}
    {{- /* A rule with no peers would let everyone in. */}}
    {{- if $peers }}
    - ports: [{port: {{ $port }}}]
      from: {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
