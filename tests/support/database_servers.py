"""Throwaway database servers."""
