# Routes by who must act. Give each receiver your team's pager or channel.
route:
  receiver: on-call
  group_by: [alertname, cluster, check]
  routes:
    - { matchers: ['actor="app owner"'], receiver: applications }
    - { matchers: ['actor="storage"'], receiver: storage }
    - { matchers: ['actor="provider"'], receiver: infrastructure }
    - { matchers: ['actor=~"platform|hook owner|finalizer owner"'], receiver: platform }
receivers:
  - name: on-call
  - name: applications
  - name: storage
  - name: infrastructure
  - name: platform
