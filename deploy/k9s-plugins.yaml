# Keys for k9s, on the selected Machine, NodeClaim or Node. Copy this file into ~/.config/k9s/plugins/.
plugins:
  machine-doctor:
    shortCut: Shift-D
    description: Machine doctor
    scopes: &scopes [machines, nodeclaims, nodes]
    command: sh
    args:
      - -c
      # The names come as arguments, so the shell never reads them as code. The output stays until Enter is pressed.
      - &run |
        trap : INT
        case "$5" in ''|-) scope=--all-namespaces ;; *) scope="--namespace=$5" ;; esac
        KUBECONFIG="$7" kubectl machine "$1" "$2${3:+.}$3/$4" "$scope" --context="$6"
        printf '\nPress Enter to go back to k9s.'
        read -r _ || :
      - sh
      - doctor
      - $RESOURCE_NAME
      - $RESOURCE_GROUP
      - $NAME
      - $NAMESPACE
      - $CONTEXT
      - $KUBECONFIG
  # These two show their plan and ask before they write. `dangerous` hides them when k9s is read-only.
  machine-drain:
    shortCut: Shift-E
    description: Machine drain
    scopes: *scopes
    dangerous: true
    command: sh
    args: [-c, *run, sh, drain, $RESOURCE_NAME, $RESOURCE_GROUP, $NAME, $NAMESPACE, $CONTEXT, $KUBECONFIG]
  machine-undo:
    shortCut: Shift-U
    description: Machine undo
    scopes: *scopes
    dangerous: true
    command: sh
    args: [-c, *run, sh, undo, $RESOURCE_NAME, $RESOURCE_GROUP, $NAME, $NAMESPACE, $CONTEXT, $KUBECONFIG]
