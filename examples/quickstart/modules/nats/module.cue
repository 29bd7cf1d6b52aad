description: "A NATS server that provides queues"

options: {
	// The version of the server.
	version: *"2.10.29" | string
}

needs: runtime: {
	image: "nats:\(options.version)-alpine"
	ports: client: 4222
}

// This is evaluated once for each need that is bound to an instance.
provides: queue: {
	requires: "a topic of lower-case letters, digits and dashes": need.topic =~ "^[a-z0-9-]+$"
	facts: {
		url:     "nats://\(own.runtime.host):4222"
		subject: "\(cluster.name).\(need.topic)"
	}
}
