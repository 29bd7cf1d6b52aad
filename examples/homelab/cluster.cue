cluster: name: "homelab"

vars: domain: "home.example"

// No app names any of these. Bind database to an instance of cnpg or db-operator, and apps.cue stays as it is.
providers: {
	dns:           apps.zone.main
	http:          apps.traefik.main
	database:      apps.postgres.main
	objectStorage: apps.garage.main
}

apps: zone: main: zone: vars.domain
apps: traefik: main: {}
apps: postgres: main: settings: max_connections: 200
apps: garage: main: needs: volume: data: size: "200Gi"

// This server runs outside the cluster.
apps: minio: main: {
	endpoint:    "http://nas.\(vars.domain):9000"
	adminSecret: "minio-root"

	// So that the example stands alone, the password is generated. Yours would be {sops: {file, key}}.
	objects: root: {
		apiVersion: "v1"
		kind:       "Secret"
		metadata: name: "minio-root"
		stringData: {rootUser: "admin", rootPassword: generate: {}}
	}
}
