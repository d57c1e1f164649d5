# kubectl create secret generic unfurld \
#     --from-literal=keys=app:$(openssl rand -hex 16) --from-literal=signing=$(openssl rand -hex 16)
# Set `image` to where you pushed the Dockerfile's image, then: kubectl apply -f kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unfurld
spec:
  replicas: 2
  selector:
    matchLabels: { app: unfurld }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: unfurld }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9000" }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      terminationGracePeriodSeconds: 100 # This covers the drain delay and the longest `wait`.
      containers:
        - name: unfurld
          image: unfurld
          env:
            - { name: UNFURLD_API_KEYS_FILE, value: /run/secrets/unfurld/keys }
            - { name: UNFURLD_API_SIGNING_SECRET_FILE, value: /run/secrets/unfurld/signing }
            - { name: UNFURLD_STATE_DIR, value: /tmp/state }
            - { name: UNFURLD_ADMIN_HOST, value: 0.0.0.0 } # The kubelet probes the pod's address.
            - { name: UNFURLD_ADMIN_PORT, value: "9000" }
            - { name: UNFURLD_FARM_DRAIN_DELAY_SECONDS, value: "10" }
          ports:
            - { name: http, containerPort: 8000 }
            - { name: admin, containerPort: 9000 }
          readinessProbe:
            httpGet: { path: /ready, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /live, port: admin }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { cpu: "2", memory: 2Gi } # The numbers of processes follow the CPU limit.
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true }
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/unfurld, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: secrets, secret: { secretName: unfurld } }
        - { name: scratch, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: unfurld
spec:
  selector: { app: unfurld }
  ports:
    - { name: http, port: 80, targetPort: http }
