import (
	"list"
	"strings"
)

description: "The podc controller, which keeps the cluster in step with a tree in git"

// The chart in deploy/chart takes the same options as its values, and makes the same objects.
options: {
	// The image, built from podc's Dockerfile.
	image!: string & !=""
	// The git address, with no credential in it: https://…, ssh://… or git@host:….
	source!: string & =~#"^(https?://[^/@]+/|ssh://([^/@:]+@)?[^/@]+/|[\w.-]+@[\w.-]+:)."#
	// The branch, tag or commit. When it is unset, the remote's default branch is followed.
	ref?: string & !=""
	// The tree's folder in the repository.
	path?: string & !=""
	// Values in place of the tree's vars.
	vars: [string]: string | number | bool

	// A Secret that holds git's credentials: token, or username and password, or ssh-privatekey and known_hosts.
	gitSecret?: string & !=""
	// A Secret whose key token signs webhooks. When it is unset, they are refused.
	webhookSecret?: string & !=""
	// A Secret of type kubernetes.io/dockerconfigjson, with the logins to private chart repositories and registries.
	registrySecret?: string & !=""
	// A Secret whose keys become files in /etc/podc, such as an age key or a CA's certificate.
	filesSecret?: string & !=""
	// More variables, such as SOPS_AGE_KEY_FILE or HTTPS_PROXY.
	env: [string]: string | #Secret

	// How often to ask the remote for a new commit, such as "1m".
	poll?: #Duration
	// How often to check every object.
	resync?: #Duration
	// How long to wait for an object to become ready.
	timeout?: #Duration
	// How many instances are reconciled at once.
	concurrency?: int & >=1
	// The format of the log.
	logFormat: *"json" | "text"
	// The least that is logged.
	logLevel: *"info" | "debug" | "warn" | "error"

	// What it may do in the whole cluster. The default is everything, since a tree may hold any object.
	clusterRules: *[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}, {nonResourceURLs: ["*"], verbs: ["*"]}] | [...{...}]

	// How many pods run. One leads, and the rest stand by.
	replicas: *2 | int & >=0
	// The resources of each pod.
	resources: {
		// What is set aside for it.
		requests: {cpu: *"50m" | string | number, memory: *"256Mi" | string | number, ...}
		// The most that it may use.
		limits?: {...}
	}
	// The Secrets to pull the image with, by name.
	imagePullSecrets: *[] | [...string]
	// The labels of the nodes to run on.
	nodeSelector: [string]: string
	// The taints that the pods tolerate.
	tolerations: *[] | [...{...}]
	// The PriorityClass of the pods.
	priorityClassName?: string & !=""
	// More labels for the pods.
	podLabels: [string]: string
	// Annotations of the pods.
	podAnnotations: [string]: string
}

#Duration: string & =~#"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"#

_flags: [
	["source", "source"], ["ref", "ref"], ["path", "path"], ["gitSecret", "git-secret"], ["webhookSecret", "webhook-secret"],
	["poll", "poll"], ["resync", "resync"], ["timeout", "timeout"], ["concurrency", "concurrency"],
	["logFormat", "log-format"], ["logLevel", "log-level"],
]

_args: [
	"controller", "--namespace=\(app.namespace)", "--listen=:8080", "--auth", "--hooks-listen=:8081",
	for flag in _flags if options[flag[0]] != _|_ {"--\(flag[1])=\(options[flag[0]])"},
	for name in list.SortStrings([for key, _ in options.vars {key}]) {"--var=\(name)=\(options.vars[name])"},
]

needs: runtime: {
	image:    options.image
	replicas: options.replicas
	user:     65532

	// Kubernetes expands $(NAME) in arguments and variables, unless the dollar is doubled.
	args: [for arg in _args {strings.Replace(arg, "$", "$$", -1)}]
	env: {
		if options.env.XDG_CACHE_HOME == _|_ {XDG_CACHE_HOME: "/tmp/cache"}
		if options.registrySecret != _|_ && options.env.HELM_REGISTRY_CONFIG == _|_ {
			HELM_REGISTRY_CONFIG: "/etc/podc-registry/.dockerconfigjson"
		}
		for name, value in options.env {
			(name): [if value.secretRef != _|_ {value}, strings.Replace(value, "$", "$$", -1)][0]
		}
	}
	ports: {http: 8080, hooks: 8081}
	mounts: {
		"/tmp": emptyDir: {}
		if options.filesSecret != _|_ {"/etc/podc": {secret: secretName: options.filesSecret, readOnly: true}}
		if options.registrySecret != _|_ {"/etc/podc-registry": {secret: secretName: options.registrySecret, readOnly: true}}
	}
	probes: {
		liveness: {httpGet: {path: "/healthz", port: "http"}, timeoutSeconds: 5}
		readiness: {httpGet: {path: "/readyz", port: "http"}, timeoutSeconds: 5, periodSeconds: 5}
	}
	resources:      options.resources
	podLabels:      options.podLabels
	podAnnotations: options.podAnnotations
	container: securityContext: readOnlyRootFilesystem: true
	pod: {
		// A Service called podc would otherwise set variables that start with PODC_.
		enableServiceLinks: false
		if len(options.imagePullSecrets) > 0 {imagePullSecrets: [for secret in options.imagePullSecrets {name: secret}]}
		if len(options.nodeSelector) > 0 {nodeSelector: options.nodeSelector}
		if len(options.tolerations) > 0 {tolerations: options.tolerations}
		if options.priorityClassName != _|_ {priorityClassName: options.priorityClassName}
	}

	// What the controller needs for itself, however narrow clusterRules is.
	rbac: {
		rules: [
			{apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", "create", "update", "delete"]},
			{apiGroups: [""], resources: ["events"], verbs: ["create", "patch"]},
			{apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["get", "list", "watch", "create", "update"]},
		]
		clusterRules: [
			{apiGroups: ["authentication.k8s.io"], resources: ["tokenreviews"], verbs: ["create"]},
			{apiGroups: ["authorization.k8s.io"], resources: ["subjectaccessreviews"], verbs: ["create"]},
			for rule in options.clusterRules {rule},
		]
	}
}
