# One replica that only reports.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [account.yaml, role.yaml, log-role.yaml, deployment.yaml]
