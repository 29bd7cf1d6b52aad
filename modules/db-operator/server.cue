// The server that an instance runs when it is given none.
if options.server == _|_ {
	needs: {
		volume: data: size: *"10Gi" | string

		runtime: {
			// Unlike a Deployment, a StatefulSet never starts a second server on the same files.
			kind:  "StatefulSet"
			image: options.image
			user:  999
			// The operator's own pods may have the same name.
			selector: {"app.kubernetes.io/name": app.name, "app.kubernetes.io/component": "postgres"}
			command: ["sh", "-c", _start, "postgres"]
			args: ["--listen_addresses=*", "--port=5432", "--hba_file=/etc/postgres/pg_hba.conf"]
			env: {
				PGDATA: "/var/lib/postgresql/pgdata"
				ADMIN_PASSWORD: secretRef: {name: _server.adminSecret, key: "password"}
			}
			// The operator leaves each database open to every user.
			files: "/etc/postgres/pg_hba.conf": """
				local all      postgres     peer
				host  all      postgres all scram-sha-256
				host  sameuser all      all scram-sha-256

				"""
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
		metadata: name: _server.adminSecret
		stringData: {user: "postgres", password: generate: {}}
	}
}

// The files are made beside their place and then moved, so that an interrupted first start leaves no half-made server.
// The password is set at every start, so the Secret is always right.
_start: #"""
	set -eu
	if [ ! -d "$PGDATA" ]; then
	  rm -rf "$PGDATA.new"
	  initdb --pgdata="$PGDATA.new" --username=postgres --encoding=UTF8 --auth=reject
	  mv "$PGDATA.new" "$PGDATA"
	fi
	chmod 700 "$PGDATA"
	printf "ALTER ROLE postgres PASSWORD '%s'\n" "$ADMIN_PASSWORD" | postgres --single "$@" --exit_on_error=on postgres >/dev/null
	exec postgres "$@" --unix_socket_directories=/var/run/postgresql
	"""#
