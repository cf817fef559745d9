"""Logs, traces and Prometheus metrics."""
