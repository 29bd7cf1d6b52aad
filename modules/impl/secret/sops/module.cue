description: "Provides a secret from a file encrypted with SOPS, which is decrypted at apply"

provides: secret: {
	requires: "the option sops, and no other": need.sops != _|_ && need.existing == _|_ && need.remote == _|_ && need.generate == _|_
	facts: value: secretRef: {name: consumer.objectName, key: "value"}
	objects: secret: {
		apiVersion: "v1"
		kind:       "Secret"
		stringData: value: sops: need.sops
	}
}
