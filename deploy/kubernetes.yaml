# Two replicas behind an Ingress. Set the image, the host and the issuer, and make the two Secrets:
#
#   kubectl create secret generic corral-database --from-file=url=FILE
#   kubectl create secret tls corral-tls --cert=fullchain.pem --key=privkey.pem
apiVersion: v1
kind: ConfigMap
metadata:
  name: corral
data:
  # Plugins from a URL or a registry also need their corral.lock here.
  corral.toml: |
    database = { env = "DATABASE_URL" }
    memory_budget = "1GiB"

    [http]
    public_url = "https://mcp.example.com/mcp"

    [auth]
    issuer = "https://login.example.com"

    [plugins.memory]
    source = "memory"
    allow = { store = true }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: corral
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: corral
  template:
    metadata:
      labels:
        app.kubernetes.io/name: corral
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before stopping, and then a call's default timeout of 30 seconds.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: corral
      containers:
        - name: corral
          image: registry.example.com/corral:0.1.0
          args: [serve, --http, "0.0.0.0:8080"]
          env:
            - name: CORRAL_CONFIG
              value: /etc/corral/corral.toml
            # An emptyDir is root's, and anyone can write to it. Corral keeps native code only in
            # a folder that is its own, so it is given one to make inside the volume.
            - name: CORRAL_HOME
              value: /var/lib/corral/home
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: corral-database
                  key: url
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive until every proxy has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests:
              cpu: 500m
              memory: 512Mi
            # `memory_budget`, and room for the host and for compiling.
            limits:
              memory: 3Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/corral
              readOnly: true
            - name: state
              mountPath: /var/lib/corral
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: config
          configMap:
            name: corral
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: corral
spec:
  selector:
    app.kubernetes.io/name: corral
  # An older client's session lives in one replica.
  sessionAffinity: ClientIP
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: corral
  # These are ingress-nginx's. Give another controller the same four settings.
  annotations:
    # The controller bypasses the Service's affinity, and few MCP clients keep cookies.
    nginx.ingress.kubernetes.io/upstream-hash-by: $binary_remote_addr
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: 16m
spec:
  ingressClassName: nginx
  tls:
    - hosts: [mcp.example.com]
      secretName: corral-tls
  rules:
    - host: mcp.example.com
      http:
        paths:
          - path: /mcp
            pathType: Exact
            backend: &corral
              service:
                name: corral
                port:
                  name: http
          # The controller takes a path with a dot only as this type.
          - path: /.well-known/oauth-protected-resource
            pathType: ImplementationSpecific
            backend: *corral
