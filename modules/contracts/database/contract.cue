description: "A SQL database, and a user who owns it"

options: {
	// The kind of server.
	engine: *"postgres" | "mysql"
	// The name of the database. When it is unset, the provider derives one from the app's namespace and name.
	name?: string & =~"^[^\\x00-\\x1f]+$"
	// PostgreSQL extensions to create in the database, such as "pg_trgm".
	extensions?: [...string & =~"^[^\\x00-\\x1f]+$"]
}

facts: {
	// The server's host name.
	host!: string
	// The server's port.
	port!: int
	// The name of the database.
	name!: string
	// The user to log in as.
	user!: string
	// That user's password.
	password!: #Secret
	// All of the above as one URL: postgresql://… or mysql://….
	url!: #Secret
}

blocking: true
stateful: true
