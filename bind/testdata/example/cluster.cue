cluster: name:  "home"
providers: dns: apps.zone.main

apps: zone: main: zone: "home.example"
apps: manifests: wiki: needs: dns: {}
