description: "Runs one PostgreSQL server, with no operator, and provides databases on it"

options: {
	// The image of the server and of its Jobs: the official one, or one built on it such as pgvector's.
	// The server refuses the data of another major version.
	image: *"postgres:18.6-trixie" | string
	// Settings of the server, such as max_connections: 200.
	settings: [string]: string | number | bool
}

needs: {
	volume: data: size: *"10Gi" | string

	runtime: {
		// Unlike a Deployment, a StatefulSet never starts a second server on the same files.
		kind:  "StatefulSet"
		image: options.image
		user:  999
		command: ["sh", "-c", _start, "postgres"]
		args: ["--listen_addresses=*", "--port=5432", for name, value in options.settings {"--\(name)=\(value)"}]
		env: {
			PGDATA:         "/var/lib/postgresql/pgdata"
			ADMIN_PASSWORD: _adminPassword
		}
		ports: postgres: 5432
		mounts: {
			"/var/lib/postgresql": needs.volume.data.mount
			"/var/run/postgresql": emptyDir: {}
			// Parallel queries outgrow the 64 MiB that a container is given.
			"/dev/shm": emptyDir: medium: "Memory"
		}
		probes: readiness: {exec: command: ["pg_isready", "--host=127.0.0.1", "--port=5432", "--username=postgres"], periodSeconds: 5}
	}
}

objects: admin: {
	apiVersion: "v1"
	kind:       "Secret"
	metadata: name: _adminPassword.secretRef.name
	stringData: password: generate: {}
}

_adminPassword: secretRef: {name: "\(app.name)-admin", key: "password"}

// The files are made beside their place and then moved, so that an interrupted first start leaves no half-made server.
// The password is set at every start, so the Secret is always right.
_start: #"""
	set -eu
	if [ ! -d "$PGDATA" ]; then
	  rm -rf "$PGDATA.new"
	  initdb --pgdata="$PGDATA.new" --username=postgres --encoding=UTF8 --auth-local=peer --auth-host=scram-sha-256
	  echo 'host all all all scram-sha-256' >>"$PGDATA.new/pg_hba.conf"
	  mv "$PGDATA.new" "$PGDATA"
	fi
	chmod 700 "$PGDATA"
	printf "ALTER ROLE postgres PASSWORD '%s'\n" "$ADMIN_PASSWORD" | postgres --single "$@" --exit_on_error=on postgres >/dev/null
	exec postgres "$@" --unix_socket_directories=/var/run/postgresql
	"""#
