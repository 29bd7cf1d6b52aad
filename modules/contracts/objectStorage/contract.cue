description: "An S3 bucket, and a key that is limited to it"

options: {
	// The name of the bucket: 3 to 63 lower-case letters, digits, dots and dashes.
	// When it is unset, the provider derives one from the app's namespace and name.
	bucket?: string & =~"^[a-z0-9][-.a-z0-9]{1,61}[a-z0-9]$"
}

facts: {
	// The URL of the S3 API, with no trailing slash. Clients put the bucket in the path, not in the host name.
	endpoint!: string
	// The region to sign requests for.
	region!: string
	// The name of the bucket.
	bucket!: string
	// The id of the key.
	accessKey!: #Secret
	// The secret of the key.
	secretKey!: #Secret
}

blocking: true
stateful: true
