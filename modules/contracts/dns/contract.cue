description: "A name in a DNS zone"

options: {
	// The name within the zone.
	name: *app.name | string
}

facts: {
	// The zone, such as home.example.
	zone!: string
	// The whole name: <name>.<zone>.
	fqdn!: string
}
