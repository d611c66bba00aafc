apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kubectl-machine
  namespace: kubectl-machine
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: kubectl-machine }
  podMetricsEndpoints:
    - port: metrics
      # Otherwise the pod's namespace takes the place of the finding's.
      honorLabels: true
