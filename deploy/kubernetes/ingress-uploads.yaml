apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: askserve-uploads
  # The same, with room for ASKSERVE_MAX_UPLOAD_BYTES.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "900"
    nginx.ingress.kubernetes.io/proxy-body-size: 101m
    nginx.ingress.kubernetes.io/proxy-next-upstream: error timeout non_idempotent
    nginx.ingress.kubernetes.io/proxy-next-upstream-timeout: "5"
spec:
  ingressClassName: nginx
  tls:
    - hosts: [askserve.example.com]
      secretName: askserve-tls
  rules:
    - host: askserve.example.com
      http:
        paths:
          - path: /uploads
            pathType: Prefix
            backend:
              service:
                name: askserve
                port:
                  name: http
