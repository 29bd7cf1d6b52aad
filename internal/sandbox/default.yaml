# The default scenario: one node, and the operators that the built-in providers rest on.
nodes:
- {name: node, count: 1}

operators:
- apiVersion: cert-manager.io/v1
  kind: Certificate
  status: &ready
    conditions:
    - &condition
      type: Ready
      status: "True"
      reason: Simulated
      message: written by the sandbox
      lastTransitionTime: ${object.metadata.creationTimestamp}
  secrets:
  - name: ${object.spec.secretName}
    type: kubernetes.io/tls
    random: [tls.crt, tls.key, ca.crt]
- {apiVersion: cert-manager.io/v1, kind: Issuer, status: *ready}
- {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, clusterScoped: true, status: *ready}

- apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  status: *ready
  secrets:
  - name: ${object.spec.?target.?name.orValue(object.metadata.name)}
    random: ${object.spec.?data.orValue([]).map(entry, entry.secretKey)}
    owned: true
- {apiVersion: external-secrets.io/v1, kind: SecretStore, status: *ready}
- {apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, clusterScoped: true, status: *ready}

- apiVersion: externaldns.k8s.io/v1alpha1
  kind: DNSEndpoint
  status:
    observedGeneration: ${object.metadata.generation}

- apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  status:
    conditions:
    - {<<: *condition, type: Accepted}
    - {<<: *condition, type: Programmed}
- apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  status:
    parents: |-
      ${object.spec.?parentRefs.orValue([]).map(parent, {
        "parentRef": parent,
        "controllerName": "sandbox.podc.dev/gateway",
        "conditions": ["Accepted", "ResolvedRefs"].map(kind, {
          "type": kind, "status": "True", "reason": kind, "message": "written by the sandbox",
          "observedGeneration": object.metadata.generation,
          "lastTransitionTime": object.metadata.creationTimestamp
        })
      })}

- apiVersion: kinda.rocks/v1beta1
  kind: DbInstance
  clusterScoped: true
  status: {status: true, phase: Running}
- apiVersion: kinda.rocks/v1beta1
  kind: Database
  status:
    status: true
    engine: postgres
    database: &name ${object.metadata.namespace + "-" + object.metadata.name}
    user: *name
  secrets:
  # The first keys are those for Postgres, the second those for MySQL.
  - name: ${object.spec.secretName}
    data: {POSTGRES_DB: *name, POSTGRES_USER: *name, DB: *name, USER: *name}
    random: [POSTGRES_PASSWORD, PASSWORD]

- {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor}

- {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, status: *ready}
- apiVersion: postgresql.cnpg.io/v1
  kind: Database
  status: &applied
    applied: true
    observedGeneration: ${object.metadata.generation}
- {apiVersion: postgresql.cnpg.io/v1, kind: DatabaseRole, status: *applied}
