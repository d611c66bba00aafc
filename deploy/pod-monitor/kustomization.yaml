# For the Prometheus Operator. List it under `components`, beside ../base or ../repair under `resources`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [pod-monitor.yaml]
