# Two replicas, of which the leader applies the safe repairs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, role.yaml, bindings.yaml]
replicas:
  - { name: kubectl-machine, count: 2 }
patches:
  - target: { kind: Deployment, name: kubectl-machine }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --repair }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-elect }
