// The built-in module workload runs any container.
apps: workload: shop: {
	image: "traefik/whoami:v1.11.0"
	ports: http: 80

	needs: http: {}
	needs: queue: topic: "orders"
	needs: volume: uploads: size: "1Gi"

	// Facts come back from whichever providers the cluster has bound.
	env: {
		PUBLIC_URL:    needs.http.publicUrl
		QUEUE_URL:     needs.queue.url
		QUEUE_SUBJECT: needs.queue.subject
	}
	mounts: "/uploads": needs.volume.uploads.mount
}
