description: "The address of another app inside the cluster"

options: {
	// Which of the other app's ports, when it has several.
	portName?: string
}

facts: {
	// The host name: <name>.<namespace>.svc.
	host!: string
	// The port.
	port!: int
	// Both, as host:port.
	address!: string
	// Both, as a URL.
	url!: string
}

named: true
