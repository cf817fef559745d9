"""Each file in versions/ is frozen once released, and can be run again if it was cut short."""
