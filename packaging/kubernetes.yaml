# One tfd on each node, and a pod that uses it. See "More than one machine" in docs/installing.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tfd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tfd
  # The old daemon must have gone first: a new one never takes over a socket that is being served.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tfd
    spec:
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      # More than --stop-grace-seconds, and the 5 that the workers then have to end.
      terminationGracePeriodSeconds: 30
      containers:
        - name: tfd
          image: tfd:0.1.0 # built from packaging/Containerfile
          args: [--allow-groups=7410, --user-memory=2G, --stop-grace-seconds=20]
          # The models of all the node's clients are counted here, and not in their own pods.
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
          readinessProbe:
            exec:
              command: [tfctl, ps]
            timeoutSeconds: 5
          env:
            - name: TFD_SOCKET
              value: /run/tfd/tfd.sock
          securityContext:
            # It is root so that each worker can take its user's identity, and be ended later.
            runAsUser: 0
            capabilities:
              drop: [ALL]
              add: [KILL, SETGID, SETUID]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: socket
              mountPath: /run/tfd
      volumes:
        - name: socket
          hostPath:
            path: /run/tfd
            type: DirectoryOrCreate
---
apiVersion: v1
kind: Pod
metadata:
  name: tfd-client
spec:
  restartPolicy: OnFailure
  securityContext:
    # Pods with one user share models and objects. Give each tenant a user of its own.
    runAsUser: 10001
    runAsGroup: 10001
    supplementalGroups: [7410]
  containers:
    - name: client
      image: tfd:0.1.0 # yours needs only the library
      command: [tfctl, models]
      env:
        # Without it, a pod that is up before the node's daemon would try to start its own.
        - name: TFD_SOCKET
          value: /run/tfd/tfd.sock
      volumeMounts:
        # The directory, since each new daemon makes a new socket in it.
        - name: socket
          mountPath: /run/tfd
          readOnly: true
  volumes:
    - name: socket
      hostPath:
        path: /run/tfd
        type: DirectoryOrCreate
