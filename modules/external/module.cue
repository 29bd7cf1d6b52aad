description: "Provides any contract from something that runs elsewhere, such as a managed database"

options: {
	// The contract to provide.
	contract!: string
	// Its facts. A secret one takes a late value, such as {sops: {file, key}}, which is copied to each consumer.
	// A secretRef with no namespace is in this instance's.
	facts: {...}
	// Facts for one app, by its name, in place of those above.
	consumers: [string]: {...}
	// Whether two needs of a stateful contract may be given the same facts, and so the same data.
	shared: *false | bool
}

provides: (options.contract): {
	let overrides = [if options.consumers[consumer.name] != _|_ {options.consumers[consumer.name]}, {}][0]
	let given = {
		for fact, value in options.facts if overrides[fact] == _|_ {(fact): value}
		overrides
	}
	let late = {
		for fact, value in given
		if value.secretRef != _|_ || value.sops != _|_ || value.concat != _|_ || value.generate != _|_ {(fact): value}
	}
	let secretName = "\(consumer.objectName)-\(app.name)"

	facts: {
		for fact, value in given if late[fact] == _|_ {(fact): value}
		for fact, _ in late {(fact): secretRef: {name: secretName, key: fact}}
	}

	if len(late) > 0 {
		objects: secret: {
			apiVersion: "v1"
			kind:       "Secret"
			metadata: name: secretName
			stringData: {
				for fact, value in late {
					if value.concat == _|_ {(fact): (_located & {part: value}).out}
					if value.concat != _|_ {(fact): concat: [for each in value.concat {(_located & {part: each}).out}]}
				}
			}
		}
	}
}

// The copy lives in the consumer's namespace, where a bare secretRef would mean another Secret.
_located: {
	part: _
	out: [
		if part.secretRef != _|_ if part.secretRef.namespace == _|_ {
			for field, value in part if field != "secretRef" {(field): value}
			secretRef: {namespace: app.namespace, name: part.secretRef.name, key: part.secretRef.key}
		},
		part,
	][0]
}
