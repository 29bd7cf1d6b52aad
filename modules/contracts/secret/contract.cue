description: "A secret value, which reaches the app without passing through the compiler"

// Set at most one. A need that sets none gets a generated value.
options: {
	// A key of a Secret that is already in the app's namespace.
	existing?: {
		// The name of the Secret.
		name!: string
		// The key within it.
		key!: string
	}
	// A value in a file encrypted with SOPS.
	sops?: {
		// The file, relative to the one that names it.
		file!: string
		// The key within it.
		key!: string
	}
	// A value in a secret store outside the cluster.
	remote?: {
		// The name of the entry in the store.
		key!: string
		// The field to take, when the entry has several.
		property?: string
	}
	// Random text, made once and kept ever after.
	generate?: {
		// How many random characters. The default is 32.
		length?: int & >0
		// The characters to draw from. The default is letters and digits.
		alphabet?: string
		// Text to put before them.
		prefix?: string
	}
}

facts: {
	// The value, for an env entry or a part of a concat.
	value!: #Secret
}

named:    true
blocking: true
stateful: true
