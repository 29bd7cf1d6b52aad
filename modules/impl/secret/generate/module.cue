description: "Provides a secret as random text, made at the first apply and kept ever after"

provides: secret: {
	requires: "no option but generate": need.existing == _|_ && need.sops == _|_ && need.remote == _|_
	facts: value: secretRef: {name: consumer.objectName, key: "value"}
	objects: secret: {
		apiVersion: "v1"
		kind:       "Secret"
		stringData: value: generate: {if need.generate != _|_ {need.generate}}
	}
}
