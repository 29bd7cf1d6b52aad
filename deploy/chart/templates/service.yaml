apiVersion: v1
kind: Service
metadata:
  {{- include "podc.metadata" . | nindent 2 }}
  labels:
    {{- include "podc.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "podc.labels" . | nindent 4 }}
  ports:
    - {name: hooks, port: 8081, targetPort: 8081}
    - {name: http, port: 8080, targetPort: 8080}
