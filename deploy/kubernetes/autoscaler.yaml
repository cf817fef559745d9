apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: askserve
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: askserve
  minReplicas: 2
  # Each replica has its own pool of database connections: check that the server allows this many.
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 80
  behavior:
    scaleDown:
      policies:
        - type: Pods
          value: 1
          periodSeconds: 120
