# Example Prometheus rules. Every replica reports the same findings, hence max.
groups:
  - name: kubectl-machine
    rules:
      - alert: MachineStuck
        expr: max by (check) (kubectl_machine_findings{severity="error"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} findings of {{ $labels.check }}"
          description: Run kubectl machine doctor -A --only {{ $labels.check }}
      - alert: MachineFleetPartlyUnread
        expr: min(kubectl_machine_blind_spots) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Part of the fleet cannot be read, so its Machines are not checked
      - alert: MachineRepairsNotHelping
        expr: sum by (action) (increase(kubectl_machine_actions_total{outcome=~"applied|failed", verified="false"}[1h])) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.action }} keeps failing, or has no effect"
      - alert: MachineWatcherAbsent
        expr: absent(kubectl_machine_clusters)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: kubectl machine watch is not being scraped
