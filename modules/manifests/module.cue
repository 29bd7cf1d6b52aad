description: "Kubernetes objects from YAML and JSON files, beside the instance's own objects"

options: {
	// Files, folders at any depth, or globs, relative to the file that names them.
	files: *[] | [...string]
}

manifests: options.files
