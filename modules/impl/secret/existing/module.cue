description: "Provides a secret from a Secret that is already in the app's namespace"

provides: secret: {
	requires: "the option existing, and no other": need.existing != _|_ && need.sops == _|_ && need.remote == _|_ && need.generate == _|_
	facts: value: secretRef: need.existing
}
