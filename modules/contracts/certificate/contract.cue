description: "A TLS certificate that is kept renewed"

options: {
	// The host names that it is valid for.
	hosts!: [string, ...string]
}

facts: {
	// The Secret, in the app's namespace, that holds tls.crt and tls.key.
	secretName!: string
}
