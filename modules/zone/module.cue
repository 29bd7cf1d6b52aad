description: "Provides names in a DNS zone whose records are kept elsewhere, such as by a wildcard"

options: {
	// The zone, such as home.example.
	zone!: string
}

provides: dns: facts: {
	zone: options.zone
	fqdn: "\(need.name).\(options.zone)"
}
