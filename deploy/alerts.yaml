# Prometheus rules. Every replica reports the same findings, hence max.
groups:
  - name: kubectl-machine
    rules:
      - alert: MachineStuck
        expr: max by (cluster, namespace, kind, name, check, actor) (kubectl_machine_finding{severity="error"})
        for: 5m
        labels: { severity: critical }
        annotations: &finding
          summary: "{{ $labels.kind }} {{ $labels.name }} in {{ $labels.cluster }}: {{ $labels.check }}"
          description: >-
            For the cause, run: kubectl machine doctor -A
            {{- if ne $labels.cluster "management" }} --cluster-name {{ $labels.cluster }}{{ end }} --only {{ $labels.check }}.
            For what the check means, run: kubectl machine explain {{ $labels.check }}
          # Replace the start of this address with the place where your team reads the manual.
          runbook_url: https://example.com/kubectl-machine/docs/checks.md#{{ $labels.check }}
      - alert: MachineNeedsAttention
        expr: max by (cluster, namespace, kind, name, check, actor) (kubectl_machine_finding{severity="warning"})
        for: 15m
        labels: { severity: warning }
        annotations: *finding
      - alert: MachineFindingsOmitted
        expr: max(kubectl_machine_findings_omitted) > 0
        for: 5m
        labels: { severity: critical, actor: operator }
        annotations:
          summary: "{{ $value }} findings are past the limit of series, and have no alert of their own"
          description: "To see them all, run: kubectl machine doctor -A"
      - alert: MachineFleetPartlyUnread
        expr: min(kubectl_machine_blind_spots) > 0
        for: 15m
        labels: { severity: warning, actor: operator }
        annotations:
          summary: Part of the fleet cannot be read, so its Machines are not checked
      - alert: MachineRepairsNotHelping
        expr: sum by (action) (increase(kubectl_machine_actions_total{outcome=~"applied|failed", verified="false"}[1h])) > 2
        labels: { severity: warning, actor: operator }
        annotations:
          summary: "{{ $labels.action }} keeps failing, or has no effect"
      - alert: MachineWatcherAbsent
        expr: absent(kubectl_machine_clusters)
        for: 10m
        labels: { severity: warning, actor: operator }
        annotations:
          summary: kubectl machine watch is not being scraped
