apps: nextcloud: main: needs: http: host: "cloud.\(vars.domain)"

apps: paperless: main: {
	ocrLanguage: "deu+eng"
	needs: volume: data: size: "50Gi"
}

// Films are too large for the cluster's own storage, so this one need goes elsewhere.
apps: media: main: needs: objectStorage: provider: apps.minio.main
