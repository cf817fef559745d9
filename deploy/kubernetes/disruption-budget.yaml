apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: askserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: askserve
