apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubectl-machine
  namespace: kubectl-machine
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: kubectl-machine }
  template:
    metadata:
      labels: { app.kubernetes.io/name: kubectl-machine }
    spec:
      serviceAccountName: kubectl-machine
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: watch
          # Build it from the Dockerfile, and point `images` in your own kustomization at it.
          image: kubectl-machine:0.2.0
          args: [watch, --all-namespaces, "--metrics-address=:8080"]
          ports:
            - { name: metrics, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 10
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
