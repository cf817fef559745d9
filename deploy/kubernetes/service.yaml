apiVersion: v1
kind: Service
metadata:
  name: askserve
spec:
  selector:
    app.kubernetes.io/name: askserve
  ports:
    - name: http
      port: 80
      targetPort: http
