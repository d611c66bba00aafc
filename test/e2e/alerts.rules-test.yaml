# For `promtool test rules`.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: two replicas page once, after five minutes
    interval: 1m
    input_series:
      - series: kubectl_machine_finding{pod="a", cluster="prod/shop", namespace="prod", kind="Machine", name="m", check="drain-blocked", severity="error", actor="app owner"}
        values: 1x20
      - series: kubectl_machine_finding{pod="b", cluster="prod/shop", namespace="prod", kind="Machine", name="m", check="drain-blocked", severity="error", actor="app owner"}
        values: 1x20
    alert_rule_test:
      - { alertname: MachineStuck, eval_time: 4m }
      - { alertname: MachineNeedsAttention, eval_time: 20m }
      - alertname: MachineStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels:
              {
                cluster: prod/shop,
                namespace: prod,
                kind: Machine,
                name: m,
                check: drain-blocked,
                severity: critical,
                actor: app owner,
              }
            exp_annotations:
              summary: "Machine m in prod/shop: drain-blocked"
              description: "For the cause, run: kubectl machine doctor -A --cluster-name prod/shop --only drain-blocked. For what the check means, run: kubectl machine explain drain-blocked"
              runbook_url: https://example.com/kubectl-machine/docs/checks.md#drain-blocked
  - name: a controller that many clusters share is in none of them
    interval: 1m
    input_series:
      - series: kubectl_machine_finding{cluster="management", namespace="capi-system", kind="Lease", name="leader", check="controller-down", severity="warning", actor="platform"}
        values: 1x20
    alert_rule_test:
      - alertname: MachineNeedsAttention
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {
                cluster: management,
                namespace: capi-system,
                kind: Lease,
                name: leader,
                check: controller-down,
                severity: warning,
                actor: platform,
              }
            exp_annotations:
              summary: "Lease leader in management: controller-down"
              description: "For the cause, run: kubectl machine doctor -A --only controller-down. For what the check means, run: kubectl machine explain controller-down"
              runbook_url: https://example.com/kubectl-machine/docs/checks.md#controller-down
  - name: findings past the limit of series are not lost
    interval: 1m
    input_series:
      - { series: kubectl_machine_findings_omitted, values: 7x10 }
    alert_rule_test:
      - alertname: MachineFindingsOmitted
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, actor: operator }
            exp_annotations:
              summary: 7 findings are past the limit of series, and have no alert of their own
              description: "To see them all, run: kubectl machine doctor -A"
