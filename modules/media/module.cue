description: "Jellyfin: a media server, whose library in /media is a copy of a bucket"

options: {
	// The image of Jellyfin.
	image: *"jellyfin/jellyfin:10.11.11" | string
	// The image that copies the library.
	rcloneImage: *"rclone/rclone:1.75.0" | string
	// How many seconds pass between copies.
	syncInterval: *300 | int & >0
}

needs: {
	http: path: "/"
	objectStorage: {}
	// Jellyfin's own state, and the copy of the library.
	volume: data: size: *"100Gi" | string

	runtime: {
		image: options.image
		user:  1000
		env: JELLYFIN_PublishedServerUrl: needs.http.publicUrl
		ports: http:                      8096
		mounts: {
			"/config": needs.volume.data.mount & {subPath: "config"}
			"/media": needs.volume.data.mount & {subPath: "media", readOnly: true}
			"/cache": emptyDir: {}
		}
		probes: {
			startup: {httpGet: {path: "/health", port: 8096}, periodSeconds: 10, failureThreshold: 180}
			readiness: {httpGet: {path: "/health", port: 8096}, timeoutSeconds: 5}
		}

		sidecars: sync: {
			image: options.rcloneImage
			env:   _rclone
			// A shell handles a signal only while it waits, hence the background commands.
			command: ["sh", "-c", """
				trap 'exit 0' TERM
				while true; do
				  rclone sync "s3:$BUCKET" /media & wait
				  sleep \(options.syncInterval) & wait
				done
				"""]
			mounts: "/media": needs.volume.data.mount & {subPath: "media"}
		}
	}
}

_rclone: {
	RCLONE_CONFIG:                      "/dev/null"
	RCLONE_CONFIG_S3_TYPE:              "s3"
	RCLONE_CONFIG_S3_PROVIDER:          "Other"
	RCLONE_CONFIG_S3_NO_CHECK_BUCKET:   "true"
	RCLONE_CONFIG_S3_ENDPOINT:          needs.objectStorage.endpoint
	RCLONE_CONFIG_S3_REGION:            needs.objectStorage.region
	RCLONE_CONFIG_S3_ACCESS_KEY_ID:     needs.objectStorage.accessKey
	RCLONE_CONFIG_S3_SECRET_ACCESS_KEY: needs.objectStorage.secretKey
	BUCKET:                             needs.objectStorage.bucket
}
