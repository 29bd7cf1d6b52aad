description: "A message queue"

// What an app may ask for.
options: {
	// Apps that name the same topic share its messages.
	topic: *app.name | string
}

// What a provider must answer.
facts: {
	// The server to connect to.
	url!: string
	// The subject to publish and subscribe on.
	subject!: string
}

// An app starts only once its queue is ready.
blocking: true
