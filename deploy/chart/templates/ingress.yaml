{{- if .Values.ingress.enabled }}
{{- $ingress := .Values.ingress }}
{{- $scheme := include "nullgate.scheme" . }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "nullgate.metadata" (dict "root" .) | nindent 2 }}
  annotations: {{- merge (dict) $ingress.annotations (dict "nginx.ingress.kubernetes.io/backend-protocol" (upper $scheme)) | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {secretName: {{ quote . }}, hosts: [{{ quote $ingress.host }}]}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "nullgate.name" . }}
                port: {name: {{ $scheme }}}
{{- end }}
