apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: askserve
  # The settings of ../nginx.conf, as ingress-nginx spells them. Any other controller needs the
  # same: no response buffering, a long read timeout and room for the body.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "900"
    nginx.ingress.kubernetes.io/proxy-body-size: 4m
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
          - path: /
            pathType: Prefix
            backend:
              service:
                name: askserve
                port:
                  name: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: askserve-documents
  # The same, with room for ASKSERVE_MAX_DOCUMENT_BYTES as base64.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "900"
    nginx.ingress.kubernetes.io/proxy-body-size: 160m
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
          - path: /translate-file
            pathType: Prefix
            backend:
              service:
                name: askserve
                port:
                  name: http
