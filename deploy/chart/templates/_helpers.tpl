{{- define "podc.labels" -}}
app.kubernetes.io/name: {{ toJson .Release.Name }}
{{- end }}

{{- define "podc.metadata" -}}
name: {{ toJson .Release.Name }}
namespace: {{ toJson .Release.Namespace }}
{{- end }}

{{/* Kubernetes expands $(NAME) in arguments and variables, unless the dollar is doubled. */}}
{{- define "podc.literal" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}

{{/* Helm holds numbers as floats, which would print with an exponent. */}}
{{- define "podc.text" -}}
{{ kindIs "string" . | ternary . (toJson .) }}
{{- end }}
