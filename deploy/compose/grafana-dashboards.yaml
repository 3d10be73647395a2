apiVersion: 1
providers:
  - name: nullgate
    type: file
    options: {path: /etc/nullgate}
