description: "The web shop"

options: {
	// The tag of the image.
	version!: string
	// How many pods serve it.
	replicas: *1 | int & >=0
	// A notice at the top of every page.
	banner?: string
}

needs: {
	http: {}
	runtime: {
		image:    "traefik/whoami:\(options.version)"
		replicas: options.replicas
		ports: http: 80
		env: PUBLIC_URL: needs.http.publicUrl
		if options.banner != _|_ {
			env: WHOAMI_NAME: options.banner
		}
	}
}
