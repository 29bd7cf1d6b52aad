description: "A cache that speaks the Redis protocol, and may lose its contents at any time"

facts: {
	// The server's host name.
	host!: string
	// The server's port.
	port!: int
	// The password of the default user.
	password!: #Secret
	// All of the above as one URL: redis://….
	url!: #Secret
}

blocking: true
