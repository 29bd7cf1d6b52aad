package node

import "strings"

// isGoType reports whether a definition was generated from one of Kubernetes' own Go types.
func isGoType(name string) bool {
	for _, prefix := range []string{"io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// Enforced returns the fields of a Kubernetes type without which the server refuses an object.
//
// The published "required" lists cannot be used: they say how a Go struct is
// tagged, so they hold fields that the server defaults or takes empty, such as
// a roleRef's apiGroup, and lack others, such as a container's image. A test
// removes each of these from a valid object and asks the server.
func Enforced(definition string) []string {
	_, rest, _ := strings.Cut(enforced, "\n"+strings.TrimPrefix(definition, "io.k8s.api.")+" ")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

const enforced = `
admissionregistration.v1.MutatingWebhook admissionReviewVersions clientConfig name sideEffects
admissionregistration.v1.ServiceReference name namespace
admissionregistration.v1.ValidatingWebhook admissionReviewVersions clientConfig name sideEffects
apps.v1.DaemonSet spec
apps.v1.DaemonSetSpec selector template
apps.v1.Deployment spec
apps.v1.DeploymentSpec selector template
apps.v1.StatefulSet spec
apps.v1.StatefulSetSpec selector template
autoscaling.v2.CrossVersionObjectReference kind name
autoscaling.v2.HorizontalPodAutoscaler spec
autoscaling.v2.HorizontalPodAutoscalerSpec maxReplicas scaleTargetRef
autoscaling.v2.MetricSpec type
autoscaling.v2.MetricTarget type
autoscaling.v2.ResourceMetricSource name target
batch.v1.CronJob spec
batch.v1.CronJobSpec jobTemplate schedule
batch.v1.Job spec
batch.v1.JobSpec template
batch.v1.JobTemplateSpec spec
core.v1.CSIVolumeSource driver
core.v1.ConfigMapKeySelector key name
core.v1.Container image name
core.v1.ContainerPort containerPort
core.v1.EnvVar name
core.v1.GRPCAction port
core.v1.HTTPGetAction port
core.v1.HTTPHeader name
core.v1.HostPathVolumeSource path
core.v1.KeyToPath key path
core.v1.NFSVolumeSource path server
core.v1.ObjectFieldSelector fieldPath
core.v1.PersistentVolumeClaimVolumeSource claimName
core.v1.Pod spec
core.v1.PodAffinityTerm topologyKey
core.v1.PodSpec containers
core.v1.PodTemplateSpec spec
core.v1.ResourceFieldSelector resource
core.v1.SeccompProfile type
core.v1.SecretKeySelector key name
core.v1.SecretVolumeSource secretName
core.v1.Service spec
core.v1.ServicePort port
core.v1.TCPSocketAction port
core.v1.TopologySpreadConstraint maxSkew topologyKey whenUnsatisfiable
core.v1.Volume name
core.v1.VolumeMount mountPath name
networking.v1.HTTPIngressPath backend pathType
networking.v1.HTTPIngressRuleValue paths
networking.v1.IPBlock cidr
networking.v1.Ingress spec
networking.v1.IngressServiceBackend name port
rbac.v1.ClusterRoleBinding roleRef
rbac.v1.PolicyRule verbs
rbac.v1.RoleBinding roleRef
rbac.v1.RoleRef kind name
rbac.v1.Subject kind name
storage.v1.StorageClass provisioner
`
